"""When two purls name one package, or one version, although their tools spell them apart.

A stored purl keeps the normal form of `packages.purl`, since digests cover it. The keys here are
for comparing only. They are wide, for the questions where a miss is a wrong pass. A waiver or a
VEX statement is matched by the narrower `model.items.spelling`.
"""

import re

from shipseal.packages.purl import DISTRIBUTED, caseless, read_purl, unversioned

#: The other names that tools give a distribution. Most are its `ID` in /etc/os-release.
_DISTRIBUTIONS = {
    "almalinux": "alma",
    "amazonlinux": "amazon",
    "amzn": "amazon",
    "archlinux": "arch",
    "cbl-mariner": "mariner",
    "ol": "oracle",
    "opensuse-leap": "opensuse",
    "opensuse.leap": "opensuse",
    "oraclelinux": "oracle",
    "red-hat": "redhat",
    "rhel": "redhat",
    "rocky-linux": "rocky",
    "rockylinux": "rocky",
    "sles": "suse",
}
#: By purl type, the names of its language, registry and tools, which are written in its place.
_TYPE_NAMES = {
    "apk": "alpine",
    "cargo": "crate crates crates.io rust",
    "cocoapods": "pod",
    "composer": "packagist php",
    "deb": "apt debian dpkg ubuntu",
    "gem": "bundler gems ruby rubygem rubygems",
    "golang": "go gomod",
    "maven": "gradle java mvn",
    "npm": "node nodejs npmjs pnpm yarn",
    "nuget": "dotnet",
    "pub": "dart",
    "pypi": "pip pipenv poetry python uv",
}
_TYPES = {f"pkg:{name}": kind for kind, names in _TYPE_NAMES.items() for name in names.split()}
_DISTRIBUTED = tuple(f"pkg:{kind}/" for kind in DISTRIBUTED)
_EPOCH = re.compile(r"([0-9]+):(.+)")
_PREFIX = re.compile(r"(?:[vV]|go)(?=[0-9])")
_GEM_PLATFORM = re.compile(
    r"-(?:java|jruby|ruby|dalvik|dotnet|universal|mswin|mingw|x86|x64|i[3-6]86|arm|aarch64"
    r"|powerpc|ppc|s390|riscv|sparc|mips|loongarch|wasm).*"
)
#: Most versions: numbers alone, with no zero that an ecosystem would drop.
_ALREADY_PLAIN = re.compile(r"(?:0\.|[1-9][0-9]*+\.)*+[1-9][0-9]*+")
_NUMBERS = re.compile(r"[0-9]+(?:\.[0-9]+)*")


def package_key(purl: str) -> str:
    """Return one key for all spellings of a package, without its version.

    The key ignores letter case and the distribution, which some tools leave out. To tell Debian's
    package from Ubuntu's, compare `distribution_of` too. Text that is no purl gets the empty key.
    """
    parts = read_purl(purl)
    if not parts:
        return ""
    return without_distribution(caseless(unversioned(with_standard_type(parts[0]))).lower())


def with_standard_type(normal: str) -> str:
    """Return a purl such as `pkg:pip/flask` with the type that is meant, here `pypi`."""
    written, _, rest = normal.partition("/")
    parts = read_purl(f"pkg:{_TYPES[written]}/{rest}") if written in _TYPES else None
    return parts[0] if parts else normal


def version_key(purl: str) -> str:
    """Return one key for all spellings of a purl's version, or the empty key if it has none.

    The key has no epoch, since tools write one in the version, in a qualifier or nowhere.
    """
    parts = read_purl(purl)
    return plain_version(ecosystem_of(with_standard_type(parts[0])), parts[3]) if parts else ""


def plain_version(ecosystem: str, version: str) -> str:
    """Return `version_key` for a version that is given apart from its purl's type."""
    if _ALREADY_PLAIN.fullmatch(version):
        return version
    version = bare_version(ecosystem, split_epoch(ecosystem, version)[1])
    if ecosystem == "pypi" and not _NUMBERS.fullmatch(version):
        from packaging.utils import canonicalize_version

        return canonicalize_version(version)
    if ecosystem == "golang":
        version = version.removesuffix("+incompatible")
    elif ecosystem == "nuget":
        version = version.partition("+")[0].lower()
    elif ecosystem not in {"composer", "gem", "pypi"}:
        return version
    # In these ecosystems 1.2, 1.02 and 1.2.0 are one release.
    if match := _NUMBERS.match(version):
        numbers = [digits.lstrip("0") or "0" for digits in match[0].split(".")]
        while len(numbers) > 1 and numbers[-1] == "0":
            numbers.pop()
        return ".".join(numbers) + version[match.end() :]
    return version


def bare_version(ecosystem: str, version: str) -> str:
    """Remove what is no part of a version: a leading `v` or `go`, and a gem's platform."""
    if prefix := _PREFIX.match(version):
        version = version[prefix.end() :]
        if ecosystem == "cpan" and version.count(".") == 1:
            # Perl's v1.10 is 1.10.0, and its 1.10 is a decimal fraction.
            return f"{version}.0"
    if ecosystem == "golang":
        # The compiler's experiments follow its version, as in `go1.22.1 X:boringcrypto`.
        return version.partition("X:")[0].rstrip(" -")
    return _GEM_PLATFORM.sub("", version) if ecosystem == "gem" else version


def split_epoch(ecosystem: str, version: str, qualifier: str = "") -> tuple[str, str]:
    """Return the epoch of a distribution's package, and its version without the epoch.

    The epoch is the version's own, or else the purl's `qualifier`. It is empty if neither has one.
    """
    if ecosystem not in DISTRIBUTED:
        return "", version
    if ":" in version and (match := _EPOCH.fullmatch(version)):
        qualifier, version = match.groups()
    return qualifier and (qualifier.lstrip("0") or "0"), version


def ecosystem_of(normal: str) -> str:
    """Return the type of a purl in normal form, such as `npm`."""
    return normal[4:].partition("/")[0]


def distribution_of(normal: str) -> str:
    """Return the distribution that a purl names, under one of its names. Empty if it names none."""
    if not normal.startswith(_DISTRIBUTED):
        return ""
    name = unversioned(normal).partition("/")[2].rpartition("/")[0].lower()
    return _DISTRIBUTIONS.get(name, name)


def distributions_agree(first: str, second: str) -> bool:
    """Tell whether two purls may be of one distribution: they do not name two different ones."""
    return len({distribution_of(first), distribution_of(second)} - {""}) < 2


def with_one_distribution_name(normal: str) -> str:
    """Return the purl with its distribution under the name that `distribution_of` gives."""
    if not (distribution := distribution_of(normal)):
        return normal
    return f"{normal.partition('/')[0]}/{distribution}/{normal.rpartition('/')[2]}"


def without_distribution(normal: str) -> str:
    """Return the purl as a tool writes it that does not know the distribution."""
    if not normal.startswith(_DISTRIBUTED):
        return normal
    return f"{normal.partition('/')[0]}/{normal.rpartition('/')[2]}"
