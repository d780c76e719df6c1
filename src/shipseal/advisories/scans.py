"""What a scanner's new reports prove about a sealed release, by the checks that a review makes."""

import datetime
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from shipseal.advisories.hits import Unchecked
from shipseal.advisories.judging import SealedCase
from shipseal.model.facts import Facts, Vulnerability
from shipseal.model.manifest import Manifest
from shipseal.model.subjects import contradictions
from shipseal.packages.components import Component, label
from shipseal.packages.spellings import ecosystem_of, package_key
from shipseal.policy.parse import Policy
from shipseal.policy.rules.base import RuleInputs
from shipseal.policy.rules.vulnerabilities import VulnerabilitiesRule
from shipseal.policy.scan_coverage import scan_coverage
from shipseal.policy.waivers import Waivers


class Scanned(NamedTuple):
    """What new scans found in a release, and what they leave open."""

    found: Sequence[Vulnerability]
    unchecked: Sequence[Unchecked]
    #: The purl types for which they can be relied on to list every finding.
    covered: frozenset[str] = frozenset()


def read_scans(
    case: SealedCase,
    policy: Policy,
    today: datetime.date,
    scans: Facts,
    open_gaps: Mapping[str, Sequence[Component]],
) -> Scanned:
    """Check that the scans are recent and of this release, and cover what the records did not.

    The findings of a scan that shows itself to be of something else do not count.
    """
    manifest, known = case.manifest, case.circumstances
    doubts = [f"{one.name}: {one.problem}" for one in scans.reports if one.problem]
    foreign = contradictions(manifest.artifacts, known, scans.reports)
    others = [foreign[report].text for report in scans.reports if report in foreign]
    if others or (scans.vulnerabilities is None and not scans.scans):
        return Scanned((), [*map(Unchecked, doubts + others), *gaps(open_gaps)])

    inputs = RuleInputs(manifest, scans, None, known, Waivers((), "", today), today)
    rule = policy.vulnerabilities or VulnerabilitiesRule()
    doubts += (doubt.item.text for doubt in rule.doubts(inputs))
    left = tuple(component for components in open_gaps.values() for component in components)
    skipped: list[Component] = []
    found = scans.vulnerabilities or ()
    if left:
        coverage = scan_coverage(replace(manifest, components=left), scans)
        doubts += (doubt.item.text for doubt in coverage.doubts)
        # As in a review, a scanner may leave out what is needed only for development.
        skipped = [one for one in coverage.skipped if not one.dev]
        if coverage.doubts:
            found = _in_release(found, manifest.components)
    unchecked = [*map(Unchecked, doubts), *gaps({"no scan saw them": skipped})]
    return Scanned(found, unchecked, frozenset() if doubts else _covered(manifest, scans))


def gaps(components: Mapping[str, Sequence[Component]]) -> list[Unchecked]:
    """Name the components that were not checked, for each reason."""
    return [
        Unchecked(reason, tuple(map(label, its)))
        for reason, its in sorted(components.items())
        if its
    ]


def _covered(manifest: Manifest, scans: Facts) -> frozenset[str]:
    """The purl types in which the scans saw this release, whether or not records cover it too."""

    def is_seen(kind: str) -> bool:
        its = tuple(one for one in manifest.components if ecosystem_of(one.purl) == kind)
        return not (its and scan_coverage(replace(manifest, components=its), scans).doubts)

    return frozenset(filter(is_seen, {kind for scan in scans.scans for kind in scan.ecosystems}))


def _in_release(
    found: Sequence[Vulnerability], components: Sequence[Component]
) -> tuple[Vulnerability, ...]:
    held = {(name, one.version) for one in components for name in (package_key(one.purl), one.name)}
    return tuple(
        one for one in found if (package_key(one.purl) or one.package, one.version) in held
    )
