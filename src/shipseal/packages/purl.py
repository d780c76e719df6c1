"""Package URLs in one normal form, so that two name one item exactly when they are equal.

The normal form is `pkg:type/path@version`, percent-encoded one way, with no qualifiers and no
subpath. packageurl-python splits the unusual spellings, but its own normal form is not used: it
joins npm packages that differ in letter case, and keeps apart NuGet and PyPI names that are one.
"""

import re
from urllib.parse import quote, unquote

from shipseal.packages.url_credentials import without_credentials

_CASELESS = frozenset(
    {"alpm", "apk", "bitbucket", "bitnami", "composer", "deb", "github"}
    | {"hex", "luarocks", "nuget", "oci", "pub", "pypi"}
)
#: Here letter case is part of a name, but many tools write purls without it.
_OFTEN_LOWERED = ("pkg:cargo/", "pkg:golang/", "pkg:npm/")
#: Here the namespace is the distribution, which nobody says as part of the name.
DISTRIBUTED = frozenset({"alpm", "apk", "deb", "rpm"})
_SHOWN_OTHERWISE = DISTRIBUTED | {"maven"}

_NAME, _VERSION = "[A-Za-z0-9._~-]", "[A-Za-z0-9._~:-]"
#: Nearly every purl: no empty segment, and no escape but the `@` of an npm scope, and `+`.
_PLAIN = re.compile(
    rf"(pkg:([a-z]++)/((?:%40)?+{_NAME}++(?:/{_NAME}++|%2B{_NAME}*+)*+)"
    rf"(?:@({_VERSION}++(?:%2B{_VERSION}*+)*+)|))(\?[^#]*+|)"
)
_UNRESERVED = re.compile(r"[A-Za-z0-9._~:/-]*")
_EPOCH = re.compile(r"[?&]epoch=([^&]*)", re.IGNORECASE)
_PYPI_SEPARATORS = re.compile(r"[-_.]+")


def normal_purl(text: str) -> tuple[str, str] | None:
    """Return a purl's normal form and epoch, or None if the text is not a purl."""
    parts = read_purl(text)
    return None if parts is None else parts[:2]


def read_purl(text: str) -> tuple[str, str, str, str] | None:
    """Parse a purl into its normal form, epoch, name as written and version, or return None."""
    return read_plain_purl(text) or read_any_purl(text)


def read_plain_purl(text: str) -> tuple[str, str, str, str] | None:
    """Parse a purl that is spelled in the usual way, quickly. Return None for any other text."""
    if (match := _PLAIN.fullmatch(text)) is None:
        return None
    normal, kind, path, version, qualifiers = match.groups("")
    if "%" in normal:
        path = path.replace("%40", "@").replace("%2B", "+")
        version = version.replace("%2B", "+")
    if kind in _CASELESS and _folded(kind, path) != path:
        normal = _joined(kind, path, version)
    name = _display(kind, path) if kind in _SHOWN_OTHERWISE else path
    return normal, qualifiers and _epoch(qualifiers), name, version


def read_any_purl(text: str) -> tuple[str, str, str, str] | None:
    """Parse a purl as `read_purl` does, without the shortcut for plain spellings."""
    text, _, subpath = text.strip().partition("#")
    text, _, qualifiers = text.partition("?")
    if text[:4].lower() != "pkg:":
        return None

    from packageurl import PackageURL

    try:
        purl = PackageURL.from_string(f"pkg:{text[4:]}", normalize_purl=False)
    except ValueError:
        return None
    kind = purl.type
    path = _path(kind, unquote(f"{purl.namespace or ''}/{purl.name}"))
    if not path:
        return None
    if kind == "golang":
        path = _path(kind, f"{path}/{unquote(subpath)}")
    version = unquote(purl.version or "").strip()
    return _joined(kind, path, version), _epoch(f"?{qualifiers}"), _display(kind, path), version


def make_purl(kind: str, name: str, version: str = "") -> str:
    """Build the normal purl of a name such as `@scope/name`, `group:artifact` or a module path."""
    kind = kind.lower()
    return _joined(kind, _path(kind, name), version.strip())


def split_purl(normal: str) -> tuple[str, str, str]:
    """Split a normal purl into type, name and version. The name omits any distribution."""
    base, _, version = normal.partition("@")
    kind, _, path = base.removeprefix("pkg:").partition("/")
    return kind, _display(kind, unquote(path)), unquote(version)


def unversioned(normal: str) -> str:
    """Remove the version from a normal purl."""
    return normal.partition("@")[0]


def caseless(normal: str) -> str:
    """Fold the spellings that tools give one package into one. The version stays as it is."""
    if not normal.startswith(_OFTEN_LOWERED):
        return normal
    base, at, version = normal.partition("@")
    # crates.io takes `-` and `_` for one character.
    base = base.replace("_", "-") if base.startswith("pkg:cargo/") else base
    return f"{base.lower()}{at}{version}"


def with_version(normal: str, version: str) -> str:
    """Replace the version of a normal purl."""
    base = unversioned(normal)
    return f"{base}@{_quoted(version).replace('/', '%2F')}" if version else base


def _joined(kind: str, path: str, version: str) -> str:
    if kind in _CASELESS:
        path = _folded(kind, path)
    return with_version(f"pkg:{kind}/{_quoted(path)}", version)


def _path(kind: str, name: str) -> str:
    segments = (name.replace(":", "/") if kind == "maven" else name).split("/")
    return "/".join(filter(None, map(str.strip, segments)))


def _folded(kind: str, path: str) -> str:
    if kind == "pypi" and ("_" in path or "." in path or "--" in path):
        path = _PYPI_SEPARATORS.sub("-", path)
    return path.lower()


def _display(kind: str, path: str) -> str:
    if kind == "maven":
        return path.replace("/", ":")
    return path.rpartition("/")[2] if kind in DISTRIBUTED else path


def _quoted(text: str) -> str:
    return text if _UNRESERVED.fullmatch(text) else quote(text, safe="/:", errors="replace")


def _epoch(qualifiers: str) -> str:
    match = "epoch" in qualifiers.lower() and _EPOCH.search(qualifiers)
    return without_credentials(unquote(match[1]).strip()) if match else ""
