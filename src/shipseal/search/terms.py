"""One thing that `find` looks for, and whether a package, an artifact or an advisory is it.

Spellings are compared loosely, since a release too many does less harm than one missed.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from shipseal.errors import InputError
from shipseal.model.advisory_names import is_bulletin, is_cve
from shipseal.model.artifacts import Artifact
from shipseal.model.items import spelling
from shipseal.model.names import check_text
from shipseal.packages.components import Component
from shipseal.packages.purl import DISTRIBUTED, normal_purl, split_purl
from shipseal.packages.ranges import VersionRange, names_version, split_range, stated_versions
from shipseal.packages.spellings import (
    distributions_agree,
    ecosystem_of,
    package_key,
    with_standard_type,
)
from shipseal.search.keys import (
    DIGEST_PREFIX,
    PUBLIC_ID,
    advisory_key,
    folded,
    name_key,
    repository_of,
    without_major,
)
from shipseal.search.text import lines_of, phrases_of

_REMEDY = "Write a name, name@version, name<version, a package URL, an advisory's id or a digest."
_ADVISORY = re.compile(r"(?:cve|ghsa|snyk|temp|nswg)-|[a-z-]+-[0-9]{4}-[0-9]+$")
_DIGEST = re.compile(rf"(?:^|sha-?256(?:[:=_-]|%3a))([0-9a-f]{{{DIGEST_PREFIX},64}})(?![0-9a-z])")
_SHORT_DIGEST = re.compile(r"(?=.*[0-9])(?=.*[a-f].)[0-9a-f]{5,6}")
_WHOLE_DIGEST = re.compile(r"(?<![0-9a-f])([0-9a-f]{64})(?![0-9a-f])")
_BASE64_DIGEST = re.compile(r"sha256[-:=]([A-Za-z0-9+/_-]{43})=?")
_SOME_DIGEST = re.compile(r"(?:^|@)(?:sha-?(?:1|224|256|384|512)|md5):")
_PACKAGING = re.compile(r":(?:jar|war|aar|pom)(?=:)|:(?:compile|runtime|provided|test)$")
_FILE_ENDING = re.compile(
    r"(?:[._](?:x86_64|aarch64|amd64|arm64|noarch|all|src)|-(?:py|cp)[0-9].*(?=\.whl))?"
    r"(?:\.(?:[jwa]ar|deb|rpm|apk|tgz|tar\.gz|whl|gem|nupkg))?$"
)
#: A name and a version without an `@`, as in `group:artifact:2.14.1` and `xz-5.6.0-1.fc40`.
_JOINED = (re.compile(r"(.+)[:/](v?[0-9][^:/]*)"), re.compile(r"(.+?)[-_](v?[0-9]+\.[0-9].*)"))
_REPACKED = re.compile(r"[.+~-](?:dfsg|ds|repack|orig).*|^.*\+really")
_ONE_VERSION = re.compile(r"[0-9A-Za-z][0-9A-Za-z._+~^:!-]*")
_NO_VERSION = frozenset({"", "latest", "unknown", "noassertion", "(devel)"})


class _Reading(NamedTuple):
    """One way to take a term for a package."""

    name: str
    version: str = ""
    #: The name is that of the module above a Go package that was asked for.
    go_only: bool = False


class Term:
    """A word or phrase of a search. It is tried as a package, an advisory and a digest alike."""

    def __init__(self, text: str, *, guess: bool = False) -> None:
        """Read a term. Raises InputError if it has a wildcard, or a malformed range or digest.

        A `guess` is another way to split the text, which is only mentioned if it is found.
        """
        self.text, self.guess = text, guess
        self.advisories = {advisory_key(text), advisory_key(spelling(text))}
        self._digest = "" if guess else _digest_in(text)
        self._purl = self._range = ""
        self._ranges: dict[str, VersionRange | None] = {}
        is_purl = text.lower().startswith("pkg:")
        self._readings = self._read(text) if is_purl or not self._digest or text.isalnum() else []

    @property
    def keys(self) -> set[str]:
        """Give every key under which the index may hold it."""
        names = {name_key(reading.name) for reading in self._readings}
        if self._readings:
            names.add(name_key(repository_of(self.text)))
        return (names | self.advisories | {self._digest[:DIGEST_PREFIX]}) - {""}

    @cached_property
    def looks_like_advisory(self) -> bool:
        """Tell whether it is written as the ids of advisories are."""
        return is_bulletin(self.text) or bool(_ADVISORY.match(advisory_key(self.text)))

    def require_whole(self) -> None:
        """Raise InputError if it is too little of a CVE id or of a digest to be looked up."""
        if _SHORT_DIGEST.fullmatch(self.text.lower()):
            _digest_in(f"sha256:{self.text}")
        if is_cve(self.text) and not PUBLIC_ID.match(self.text):
            raise _invalid(
                f"{self.text[:200]!r} is not a whole CVE id", "Write it as CVE-2031-0001."
            )

    def is_component(self, component: Component) -> bool | None:
        """Tell whether it names a component. None means that the version does not say."""
        answers = {
            self._has_version(component, reading.version)
            for reading in self._readings
            if self._is_named(component, reading)
        }
        return True if True in answers else None if None in answers else False

    def has_digest(self, sha256: str) -> bool:
        """Tell whether it is this digest, the start of it, or a reference that holds it."""
        return bool(self._digest) and sha256.startswith(self._digest)

    def is_artifact(self, artifact: Artifact) -> bool | None:
        """Tell whether it names a file or an image. None means a tag, which may have moved."""
        if self.has_digest(artifact.sha256):
            return True
        if artifact.kind != "image" or self._digest or "@" in self.text:
            return False
        repository = repository_of(self.text)
        if not _ends_with(repository_of(artifact.name), repository):
            return False
        return repository == self.text or None

    def _read(self, text: str) -> list[_Reading]:
        try:
            package, self._range = split_range(text)
        except ValueError as error:
            raise _invalid(str(error)) from None
        if package.lower().startswith("pkg:"):
            normal = normal_purl(package)
            if normal is None:
                raise _invalid(f"{text[:200]!r} is not a package URL")
            self._purl = with_standard_type(normal[0])
            _, name, version = split_purl(self._purl)
        else:
            # The first character may be the @ of an npm scope.
            rest, _, version = package[1:].partition("@")
            name = re.sub(r"^https?://|(?:\.git|/)$", "", package[:1] + rest)
            if "=" in name and not self._range and "://" not in text:
                raise _invalid(f"{text[:200]!r} cannot be read")
        if not name or "*" in name:
            problem = "holds a wildcard" if name else "names no package"
            raise _invalid(f"{text[:200]!r} {problem}")
        if self._range:
            self._check_range()
        return list(_readings(name, version, is_bare=not (self._purl or self._range or version)))

    def _check_range(self) -> None:
        """A range after a bare name is sound if it is so in any ecosystem."""
        scheme = re.findall(r"^vers:(\w+)", self._range.lower())
        ecosystems = [ecosystem_of(self._purl)] if self._purl else [*scheme, "", "deb", "pypi"]
        problems = []
        for ecosystem in ecosystems:
            try:
                VersionRange(ecosystem, self._range)
            except ValueError as error:
                problems.append(error)
        if len(problems) == len(ecosystems):
            raise _invalid(f"{self.text[:200]!r} {problems[0]}")

    def _is_named(self, component: Component, reading: _Reading) -> bool:
        ecosystem = ecosystem_of(with_standard_type(component.purl))
        is_go = ecosystem == "golang"
        if reading.go_only and not is_go:
            return False
        if self._purl and component.purl:
            if ecosystem_of(self._purl) != ecosystem:
                return False
            if not is_go and "/" in package_key(self._purl).partition("/")[2]:
                return folded(package_key(self._purl)) == folded(package_key(component.purl))
            if not distributions_agree(self._purl, component.purl):
                return False
        names = {component.name, split_purl(component.purl)[1]}
        if is_go or not component.purl:
            names |= {without_major(folded(name)) for name in names}
        if self._purl.startswith("pkg:npm/") and component.purl:
            # npm's `core` is not `@angular/core`.
            return folded(reading.name) in map(folded, names)
        # People say log4j-core for org.apache.logging.log4j:log4j-core.
        return any(
            _ends_with(name, reading.name)
            or (not component.purl and _ends_with(reading.name, name))
            for name in names
        )

    def _has_version(self, component: Component, wanted: str) -> bool | None:
        if not wanted and not self._range:
            return True
        ecosystem = ecosystem_of(component.purl or self._purl)
        answers = {
            self._in_range(ecosystem, stated)
            if self._range
            else _is_version(ecosystem, wanted.lower(), stated.lower())
            for stated in stated_versions(component)
        }
        return True if True in answers else None if None in answers else False

    def _in_range(self, ecosystem: str, version: str) -> bool | None:
        if ecosystem not in self._ranges:
            try:
                self._ranges[ecosystem] = VersionRange(ecosystem, self._range)
            except ValueError:
                self._ranges[ecosystem] = None
        known = self._ranges[ecosystem]
        return known.contains(version) if known and _is_exact(version) else None


def read_terms(text: str) -> list[Term]:
    """Return the distinct terms of a search. Raises InputError if it has none, or a bad one."""
    terms: dict[str, Term] = {}
    guesses = [text.strip()]
    for line in lines_of(check_text("search", text)):
        # A package's own name may hold spaces, or the id of an advisory.
        guesses += [line, re.sub(r"\s+(?=v?[0-9]\S*$)", "@", line)]
        for phrase in phrases_of(line):
            guesses.append(phrase)
            for name in PUBLIC_ID.findall(phrase) or [phrase]:
                terms.setdefault(name.lower(), Term(name))
    if not terms:
        raise _invalid("there is nothing to look for")
    for guess in dict.fromkeys(guesses):
        with suppress(InputError):
            terms.setdefault(guess.lower(), Term(guess, guess=True))
    return list(terms.values())


def _invalid(problem: str, remedy: str = _REMEDY) -> InputError:
    return InputError(problem, remedy=remedy, code="invalid_query")


def _digest_in(text: str) -> str:
    if found := _WHOLE_DIGEST.search(text.lower()) or _DIGEST.search(text.lower()):
        return found[1]
    if found := _BASE64_DIGEST.fullmatch(text):
        return base64.urlsafe_b64decode(f"{found[1]}=").hex()
    if _SOME_DIGEST.search(text.lower()):
        raise _invalid(
            f"{text[:200]!r} is not a SHA-256 digest",
            f"Give {DIGEST_PREFIX} to 64 of its hexadecimal digits, from the start.",
        )
    return ""


def _readings(name: str, version: str, *, is_bare: bool) -> Iterator[_Reading]:
    yield _Reading(name, version)
    if is_bare:
        plain = _FILE_ENDING.sub("", _PACKAGING.sub("", name))
        for pattern in _JOINED:
            found = pattern.fullmatch(plain)
            if found and not re.fullmatch(r".*/v[0-9]+", plain):
                yield _Reading(found[1], found[2])
    if "." in name.partition("/")[0]:
        while name.count("/") > 1 and not re.search(r"/v[0-9]+$", name):
            name = name.rpartition("/")[0]
            yield _Reading(name, version, go_only=True)


def _ends_with(name: str, wanted: str) -> bool:
    return f"/{folded(name)}".endswith(f"/{folded(wanted)}")


def _is_exact(version: str) -> bool:
    is_pattern = version.lower() in _NO_VERSION or version.lower().endswith(".x")
    return not is_pattern and bool(_ONE_VERSION.fullmatch(version))


def _is_version(ecosystem: str, wanted: str, stated: str) -> bool | None:
    forms = {stated}
    if ecosystem in DISTRIBUTED or not ecosystem:
        # A package with no purl may be a system package too.
        ecosystem = ecosystem or "deb"
        forms.add(_REPACKED.sub("", stated))
    if any(names_version(ecosystem, wanted, form) for form in forms):
        return True
    # `2.14` may mean 2.14.1, and `9.2` may mean 9.2p1.
    longer = re.compile(rf"(?:[0-9]+:)?(?:v|go)?{re.escape(wanted.removeprefix('v'))}[^0-9]")
    return None if longer.match(stated) or not _is_exact(stated) else False
