"""How much of a release its vulnerability scans looked at, judged over all of them together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from shipseal.model.facts import Facts, Scan
from shipseal.model.items import Item, counted, some
from shipseal.model.manifest import Manifest
from shipseal.packages.components import Component, label
from shipseal.packages.purl import split_purl
from shipseal.packages.spellings import (
    ecosystem_of,
    package_key,
    plain_version,
    version_key,
    with_standard_type,
)

#: The purl types that some scanner has advisories for. No scan is expected of any other.
SYSTEM_TYPES = frozenset({"alpm", "apk", "deb", "rpm"})
LANGUAGE_TYPES = frozenset(
    {"cargo", "cocoapods", "composer", "conan", "cran", "gem", "golang", "hackage", "hex"}
    | {"maven", "npm", "nuget", "pub", "pypi", "swift"}
)
_SCANNED_TYPES = SYSTEM_TYPES | LANGUAGE_TYPES
#: So many of an ecosystem's packages may go unseen however few it has, such as those for Windows.
_FEW = 5
#: What tools write for a version that they could not tell.
NO_VERSION = frozenset({"", "UNKNOWN", "unknown", "(devel)"})
_RESCAN = (
    "Scan what this release was built from, or its SBOM (`trivy sbom --format json SBOM`), "
    "and give that report with --evidence."
)
_WIDEN = (
    "If the scanner left out development packages, include them (Trivy's --include-dev-deps), "
    "or give the lock file as the inventory."
)

_Index = dict[str, dict[str, list[str]]]


class Doubt(NamedTuple):
    """One reason why the scans prove nothing, and what to do about it."""

    item: Item
    #: A sentence each.
    steps: tuple[str, ...]


class ScanCoverage(NamedTuple):
    """What the scans show of the release."""

    #: How much they covered, as a clause of the rule's message.
    summary: str
    doubts: Sequence[Doubt]
    #: A line for each component that no scan looked at.
    notes: Sequence[str]
    skipped: Sequence[Component] = ()


def scan_coverage(manifest: Manifest, facts: Facts) -> ScanCoverage:
    """Compare the packages and ecosystems that the scans show with those of the release."""
    # Facts from before scans were recorded are those of a scan that may have covered anything.
    scans = facts.scans or (Scan(ecosystems=tuple(_SCANNED_TYPES)),)
    covered = {kind for scan in scans for kind in scan.ecosystems}
    if not covered:
        text = f"no scan saw any package; the release has {len(manifest.components):,}"
        return ScanCoverage(
            "no package was scanned", [Doubt(Item(text, "no-packages"), (_RESCAN,))], ()
        )

    of_image = _scans_of_released_images(manifest, facts)
    unlisted = {kind for scan in scans for kind in set(scan.ecosystems) - set(scan.listed)}
    listed = {kind for scan in scans for kind in scan.listed}
    # A scan of the very image saw it whole, whatever part of it another scan lists.
    listed -= {kind for scan in of_image for kind in set(scan.ecosystems) - set(scan.listed)}
    named = _Named(scans)
    unseen = sorted(one for one in manifest.components if not named.includes(one))

    doubts = [
        *_other_versions(manifest, unseen, named, scans, of_image),
        *_gaps(manifest, unseen, named, covered, listed),
    ]
    if not doubts and not unlisted and len(unseen) == len(manifest.components):
        text = f"the scans list {some(sorted(named.purls))}, and none of the release's packages"
        doubts.append(Doubt(Item(text, "other-packages"), (_RESCAN,)))

    presumed = unlisted - listed
    skipped = [one for one in unseen if _scanned_type(one) not in presumed]
    summary = _summary(len(manifest.components), len(unseen), len(skipped))
    return ScanCoverage(summary, doubts, [_note(one) for one in skipped], skipped)


class _Named:
    """The packages that the scans name, looked up under any spelling."""

    def __init__(self, scans: Sequence[Scan]) -> None:
        self.purls = {purl for scan in scans for purl in scan.packages}

    def includes(self, component: Component) -> bool:
        """Tell whether a scan names this version, or any version if the component has none."""
        if component.purl in self.purls:
            return True
        versions = self.versions(component)
        if not versions or component.version in NO_VERSION:
            return bool(versions)
        return _version(component) in versions

    def versions(self, component: Component) -> Mapping[str, Sequence[str]]:
        """Return the purls that the scans give this package, by the keys of their versions."""
        if not self.purls:
            return {}
        index = self._by_package if component.purl else self._by_name
        return index.get(_package(component), {})

    @cached_property
    def _by_package(self) -> _Index:
        index: _Index = {}
        for purl in self.purls:
            index.setdefault(package_key(purl), {}).setdefault(version_key(purl), []).append(purl)
        return index

    @cached_property
    def _by_name(self) -> _Index:
        index: _Index = {}
        for purl in self.purls:
            _, name, version = split_purl(purl)
            index.setdefault(name.lower(), {}).setdefault(_loose(version), []).append(purl)
        return index


def _package(component: Component) -> str:
    return package_key(component.purl) if component.purl else component.name.lower()


def _version(component: Component) -> str:
    return version_key(component.purl) if component.purl else _loose(component.version)


def _loose(version: str) -> str:
    """The key of a version whose ecosystem is not known: no epoch, `v` or trailing zero counts."""
    return plain_version("gem", version.rpartition(":")[2])


def _scanned_type(component: Component) -> str:
    """The component's purl type, or nothing if no scanner could be expected to cover it."""
    kind = ecosystem_of(with_standard_type(component.purl))
    # Some SBOM tools call any Windows program a NuGet package, under a title with spaces.
    return kind if kind in _SCANNED_TYPES and " " not in component.name else ""


def _scans_of_released_images(manifest: Manifest, facts: Facts) -> list[Scan]:
    images = {artifact.sha256 for artifact in manifest.artifacts if artifact.kind == "image"}
    reports = {
        report.sha256
        for report in facts.reports
        if images.intersection(report.subject.registry_digests + report.subject.local_digests)
    }
    return [scan for scan in facts.scans if scan.report in reports]


def _other_versions(
    manifest: Manifest,
    unseen: Sequence[Component],
    named: _Named,
    scans: Sequence[Scan],
    of_image: Sequence[Scan],
) -> Iterator[Doubt]:
    """Doubt each shipped version in whose place the scans saw one that the release lacks."""
    suspects = [one for one in unseen if not one.dev and named.versions(one)]
    if not suspects:
        return
    # A scan that names only its vulnerable packages may have seen the shipped version as well.
    # That is likely if it is known to see more than the manifest holds, or to be of the image.
    trusted = {scan.report for scan in (scans if manifest.omit_dev else of_image)}
    telling = {
        purl
        for scan in scans
        for purl in scan.packages
        if scan.report not in trusted or ecosystem_of(purl) in scan.listed
    }
    held = {(_package(one), _version(one)) for one in manifest.components}
    held |= {(one.name.lower(), _loose(one.version)) for one in manifest.components}
    others: dict[str, list[str]] = {}
    for one in suspects:
        package = _package(one)
        if package not in others:
            others[package] = sorted(
                {
                    split_purl(purl)[2]
                    for version, purls in named.versions(one).items()
                    if version not in NO_VERSION and (package, version) not in held
                    for purl in telling.intersection(purls)
                }
            )
        if others[package]:
            text = f"{label(one)} ships, but the scans saw {some(others[package])} in its place"
            yield Doubt(Item(text, f"other-version {label(one)}"), (_RESCAN,))


def _gaps(
    manifest: Manifest,
    unseen: Sequence[Component],
    named: _Named,
    covered: set[str],
    listed: set[str],
) -> Iterator[Doubt]:
    """Doubt each ecosystem that no scan covers, or of which the scans list too little."""
    missed = defaultdict(list)
    for one in unseen:
        if not one.dev and (kind := _scanned_type(one)):
            missed[kind].append(one)
    shipped = Counter(_scanned_type(one) for one in manifest.components if missed and not one.dev)
    for kind, lacking in sorted(missed.items()):
        held = counted(shipped[kind], f"{kind} package")
        seen = shipped[kind] - len(lacking)
        if kind not in covered:
            text = (
                f"the release holds {held}, such as {label(lacking[0])}, and no scan covers {kind}"
            )
            yield Doubt(Item(text, f"not-covered {kind}"), (_RESCAN,))
        elif kind in listed:
            # A lock file may hold a version for each platform, of which a scanner sees one.
            absent = {_package(one) for one in lacking if not named.versions(one)}
            if not seen or len(absent) > max(seen, _FEW):
                text = (
                    f"the scans list {seen:,} of the release's {held}, and at least half are "
                    f"expected; they lack {some([label(one) for one in lacking], 3)}"
                )
                yield Doubt(Item(text, f"too-few {kind}"), (_RESCAN, _WIDEN))


def _summary(total: int, unseen: int, skipped: int) -> str:
    whole = counted(total, "component")
    if presumed := unseen - skipped:
        summary = (
            "not every scan lists the packages that it saw: "
            f"they name {total - unseen:,} of {whole}, and may have covered {presumed:,} more"
        )
    else:
        summary = f"the scans saw {total - unseen:,} of {whole}"
    return f"{summary}; {skipped:,} skipped" if skipped else summary


def _note(component: Component) -> str:
    if component.dev:
        return f"Not scanned: {label(component)} (development)"
    if not component.purl:
        return f"Not known to be scanned: {label(component)} (it has no purl)"
    why = "" if _scanned_type(component) else " (no scanner covers its type)"
    return f"Not scanned: {label(component)}{why}"
