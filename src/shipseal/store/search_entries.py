"""What the search index keeps of a manifest, a scan and a verdict, and under which keys."""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from shipseal.advisories.hits import Known
from shipseal.model.artifacts import Artifact
from shipseal.model.facts import Facts
from shipseal.model.origin import ResolvedImage
from shipseal.model.verdict import Excuse, Verdict
from shipseal.model.vulnerabilities import merge_vulnerabilities
from shipseal.packages.components import Component, label
from shipseal.packages.purl import split_purl
from shipseal.search.keys import DIGEST_PREFIX, PUBLIC_ID, advisory_keys, name_key, repository_of

#: A service's manifests make two series of entries, and its scans with their verdicts a third.
#: The fourth holds the platforms of its images.
Series = Literal["components", "artifacts", "scans", "platforms"]


class Reported(Struct, frozen=True, tag=True, omit_defaults=True):
    """An advisory that a scan reported, whatever the rules made of it."""

    id: str
    severity: str
    place: str
    aliases: tuple[str, ...] = ()
    #: The CVEs that it fixes, if it is a bulletin.
    fixes: tuple[str, ...] = ()


class Excused(Struct, frozen=True, tag=True):
    """An item that a waiver, a VEX statement or an exception let through."""

    excuse: Excuse


class Scanned(Struct, frozen=True, tag=True):
    """A digest by which a report knows the image that it is about, such as the image's id."""

    image: str
    sha256: str


class Platform(Struct, frozen=True):
    """One platform's image, and the sealed index that lists it. The index is kept as a blob."""

    sha256: str
    index: str


Entry = Component | Artifact | Reported | Excused | Scanned | Platform


class _Unparsed(Struct):
    components: list[Raw] = []
    artifacts: list[Raw] = []


class _Shipped(Struct):
    artifacts: tuple[Artifact, ...] = ()


_DECODERS: dict[str, msgspec.json.Decoder[Entry]] = {
    "components": msgspec.json.Decoder(Component),
    "artifacts": msgspec.json.Decoder(Artifact),
    "scans": msgspec.json.Decoder(Reported | Excused | Scanned),
    "platforms": msgspec.json.Decoder(Platform),
}


def decode(series: str, document: bytes) -> Entry:
    """Parse an entry of a series."""
    return _DECODERS[series].decode(document)


def of_manifest(manifest: bytes) -> dict[Series, set[bytes]]:
    """Return a manifest's entries. They stay unparsed, since the index knows most already."""
    parts = msgspec.json.decode(manifest, type=_Unparsed)
    return {
        "components": set(map(bytes, parts.components)),
        "artifacts": set(map(bytes, parts.artifacts)),
    }


def images_of(manifest: bytes) -> frozenset[str]:
    """Return the digests of a manifest's images."""
    artifacts = msgspec.json.decode(manifest, type=_Shipped).artifacts
    return frozenset(each.sha256 for each in artifacts if each.kind == "image")


def of_review(facts: Facts, verdict: Verdict) -> set[bytes]:
    """Return the entries for what a review's reports hold, and for what its verdict excused."""
    return set(map(msgspec.json.encode, _review_entries(facts, verdict)))


def of_recheck(known: Known) -> set[bytes]:
    """Return the entries for what rechecks found in a release."""
    found = Facts(vulnerabilities=merge_vulnerabilities((*known.matched, *known.scanned)))
    return set(map(msgspec.json.encode, _reported(found)))


def of_index(index: ResolvedImage) -> set[bytes]:
    """Return the entries for the platforms of an index."""
    return {msgspec.json.encode(Platform(each, index.sha256)) for each in index.platforms}


def keys_of(entry: Entry) -> set[str]:
    """Return the keys under which an entry is found."""
    match entry:
        case Component(name=name, purl=purl):
            if not purl or f"/{name}@" in purl:
                return {name_key(name)}
            return {name_key(name), name_key(split_purl(purl)[1])}
        case Artifact(kind="image"):
            return {entry.sha256[:DIGEST_PREFIX], name_key(repository_of(entry.name))}
        case Artifact() | Scanned() | Platform():
            return {entry.sha256[:DIGEST_PREFIX]} - {""}
        case Reported():
            return advisory_keys(entry.id, *entry.aliases, *entry.fixes)
        case Excused():
            return advisory_keys(*entry.excuse.ids)


def _reported(facts: Facts) -> Iterator[Reported]:
    for found in facts.vulnerabilities or ():
        package = found.purl or label(Component(found.package, found.version))
        yield Reported(found.id, found.severity, package, found.aliases, found.fixes)


def _review_entries(facts: Facts, verdict: Verdict) -> Iterator[Entry]:
    yield from _reported(facts)
    for finding in facts.findings or ():
        # A scanner that is not known here may write its advisories as SARIF rules.
        if PUBLIC_ID.search(finding.rule):
            yield Reported(finding.rule, finding.security or finding.level, finding.path)
    for rule in verdict.rules:
        yield from map(Excused, rule.excused)
    for subject in (*(r.subject for r in facts.reports), *(i.subject for i in verdict.inventories)):
        for sha256 in (*subject.registry_digests, *subject.local_digests):
            yield Scanned(subject.image, sha256)
