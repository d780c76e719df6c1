"""The rule on known vulnerabilities, and on the scans that a pass rests on."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from shipseal.model.advisory_names import is_bulletin
from shipseal.model.facts import Report, Severity, Vulnerability
from shipseal.model.items import Item, counted, some, vulnerability_item
from shipseal.model.verdict import Excuse
from shipseal.packages.purl import unversioned
from shipseal.packages.spellings import package_key
from shipseal.policy.rules.base import (
    Count,
    Judgement,
    OnlyNew,
    Rule,
    RuleInputs,
    no_report,
    sentence,
    shortfall,
)
from shipseal.policy.scan_coverage import Doubt, scan_coverage
from shipseal.policy.system_packages import SystemPackages
from shipseal.policy.vex import Vex
from shipseal.policy.vex_products import ReleaseNames

_RATED: tuple[Severity, ...] = ("critical", "high", "medium", "low")
_RANK = {severity: rank for rank, severity in enumerate((*_RATED, "unknown"))}
#: A report's date may be a day ahead of the verdict's, by time zone or at midnight.
_DAYS_AHEAD = 1
_UPDATE = (
    "Update the scanner's database (`grype db update`, or the Trivy server's), and scan again."
)
_REBASE = "Build on a supported system, or set allow_end_of_life = true."
_UNFILTER = "Run the scanner again without --severity-threshold."


class VulnerabilitiesRule(Rule, frozen=True):
    """Refuses known vulnerabilities at or above a severity, and those with no rating."""

    fail_on: Literal["critical", "high", "medium", "low"] = "high"
    accept_vex: Annotated[
        bool, Meta(description="Let the latest not_affected or fixed statement clear a finding.")
    ] = True
    only_new: OnlyNew = False
    max_age_days: Annotated[
        Count, Meta(description="Of each scan and of its database, where the report dates them.")
    ] = 14
    ignore_unfixed: Annotated[
        bool, Meta(description="Pass a finding whose scanner says that it has no fix.")
    ] = False
    allow_end_of_life: Annotated[
        bool, Meta(description="Accept a scan of a system that is past its end of life.")
    ] = False

    def judge(self, name: str, inputs: RuleInputs) -> Judgement:
        """Find the vulnerabilities that are too severe, and check what the scans looked at."""
        if inputs.facts.vulnerabilities is None and not inputs.facts.scans:
            return no_report("vulnerability", "a scanner's JSON report (Trivy, Grype, OSV-Scanner)")
        every = inputs.facts.vulnerabilities or ()
        severe = [found for found in every if self.is_severe(found)]
        judged = [found for found in severe if not self.ignores(found)]
        judged.sort(key=lambda found: (_RANK[found.severity], found.id, found))

        sifter = Sifter(self, name, inputs)
        new: list[Item] = []
        standing: list[Item] = []
        excused: list[Excuse] = []
        inherited = 0
        for found in judged:
            kept, excuses = sifter.sift(found)
            excused += excuses
            if flaws := sifter.new(found, kept):
                new.append(_item(found, flaws))
                standing += flaws
            elif kept:
                inherited += 1

        coverage = scan_coverage(inputs.manifest, inputs.facts)
        doubts = [*self.doubts(inputs), *coverage.doubts]
        noun = "new vulnerabilit" if self.only_new else "vulnerabilit"
        rating = "critical" if self.fail_on == "critical" else f"{self.fail_on} or above"
        message = sentence(
            f"{counted(len(new), f'{noun}y', f'{noun}ies')} rated {rating}, or unrated "
            f"(none allowed), of {len(every):,} found",
            f"{len(severe) - len(judged):,} ignored with no fix"
            if len(severe) > len(judged)
            else "",
            excused=excused,
            inherited=inherited,
        )
        caveat = " The scans do not vouch for this release." if doubts else ""
        remedy = "Upgrade these packages, or give a VEX statement or a waiver for each advisory."
        rescan = " ".join(dict.fromkeys(step for doubt in doubts for step in doubt.steps))
        return Judgement(
            f"{message} {sentence(coverage.summary)}{caveat}",
            shortfall(new, remedy),
            shortfall([doubt.item for doubt in doubts], rescan),
            excused,
            sifter.vex.warnings(standing),
            coverage.notes,
        )

    def is_severe(self, found: Vulnerability) -> bool:
        """Tell whether a finding is rated at or above `fail_on`, or has no rating."""
        return found.severity == "unknown" or _RANK[found.severity] <= _RANK[self.fail_on]

    def ignores(self, found: Vulnerability) -> bool:
        """Tell whether a finding passes because it has no fix."""
        return self.ignore_unfixed and found.unfixed

    def doubts(self, inputs: RuleInputs) -> Iterator[Doubt]:
        """Doubt each scan that cannot have known, or has not told, all of today's advisories."""
        reports = {report.sha256: report for report in reversed(inputs.facts.reports)}
        for scan in inputs.facts.scans:
            report = reports.get(scan.report) or Report("a scan", scan.report)
            for key, event, time, remedy in (
                ("scan-date", "was made", report.made, "Run the scanner again."),
                ("database-date", "used a database built", scan.database_built, _UPDATE),
            ):
                if problem := self._untimely(time, inputs.date):
                    text = f"{report.name} {event} on {time[:10]}, {problem}"
                    yield Doubt(Item(text, f"{key} {scan.report}"), (remedy,))
            if scan.end_of_life and not self.allow_end_of_life:
                text = (
                    f"{report.name} says that {scan.end_of_life} is past its end of life, "
                    "so its new flaws get no advisories"
                )
                yield Doubt(Item(text, f"end-of-life {scan.end_of_life}"), (_REBASE,))
            if scan.threshold and _RANK[scan.threshold] < _RANK[self.fail_on]:
                text = (
                    f"{report.name} leaves out what is rated below {scan.threshold}, "
                    f"and the policy fails on {self.fail_on}"
                )
                yield Doubt(Item(text, f"threshold {scan.report}"), (_UNFILTER,))

    def _untimely(self, time: str, today: datetime.date) -> str:
        age = (today - datetime.date.fromisoformat(time[:10])).days if time else 0
        if age > self.max_age_days:
            return f"{counted(age, 'day')} ago (max_age_days is {self.max_age_days:,})"
        return f"which is after today, {today}: check its clock" if age < -_DAYS_AHEAD else ""


class Sifter:
    """What spares one release's findings: VEX statements, waivers and the baseline."""

    def __init__(self, rule: VulnerabilitiesRule, name: str, inputs: RuleInputs) -> None:
        self._name, self._waivers = name, inputs.waivers
        applications = (one.subject.name for one in inputs.circumstances.inventories)
        release = ReleaseNames(inputs.manifest, applications)
        statements = inputs.facts.vex if rule.accept_vex else ()
        self.vex = Vex(statements, release, inputs.facts.vulnerabilities or ())
        self._had = _in_baseline(rule, name, inputs) if rule.only_new else set()
        self._shipped = SystemPackages(inputs.manifest.components)

    def sift(self, found: Vulnerability) -> tuple[list[Item], list[Excuse]]:
        """Give the flaws of a finding that nothing excuses, and the excuses for the others."""
        kept, cleared = self.vex.sift(found, flaws_of(found, self._shipped.names_of(found)))
        kept, waived = self._waivers.sift(self._name, kept)
        return kept, [*cleared, *waived] if kept else [_excuse(found, [*waived, *cleared])]

    def new(self, found: Vulnerability, flaws: Sequence[Item]) -> list[Item]:
        """Leave out the flaws that `only_new` passes because the baseline had them."""
        return [flaw for flaw in flaws if not (self._had and _was_in(self._had, found, flaw))]


def _in_baseline(
    rule: VulnerabilitiesRule, rule_name: str, inputs: RuleInputs
) -> set[tuple[str, str, Severity]]:
    """Each flaw and package of the baseline, at its severity then and at every lower one."""
    barred = inputs.excused_earlier(rule_name)
    return {
        (name, _any_spelling(old), severity)
        for old in inputs.earlier_facts.vulnerabilities or ()
        if finding_key(old.id, old) not in barred and not rule.ignores(old)
        for name in old.fixes or _own_names(old)
        if finding_key(name, old) not in barred
        for severity in _RATED[_RANK[old.severity] :] or (old.severity,)
    }


def finding_key(name: str, found: Vulnerability) -> str:
    """Give the key by which a verdict knows a finding under one of its names."""
    return f"{name} {unversioned(found.purl) or found.package}"


def _any_spelling(found: Vulnerability) -> str:
    return package_key(found.purl) or found.package


def _own_names(found: Vulnerability) -> list[str]:
    """Its id and aliases, less any bulletin that it shares with other flaws."""
    return [found.id, *(name for name in found.aliases if not is_bulletin(name))]


def flaws_of(found: Vulnerability, other_names: tuple[str, ...]) -> list[Item]:
    """Make an item for each flaw to be excused. A bulletin's names reach each of its CVEs."""
    shared = tuple(name for name in (found.id, *found.aliases) if name.upper() not in found.fixes)
    flaws = [replace(found, id=name, aliases=shared, fixes=()) for name in found.fixes] or [found]
    items = [vulnerability_item(flaw, finding_key(flaw.id, found)) for flaw in flaws]
    return [replace(item, package=(*item.package, *other_names)) for item in items]


def _was_in(had: set[tuple[str, str, Severity]], found: Vulnerability, flaw: Item) -> bool:
    package = _any_spelling(found)
    names = flaw.ids if found.fixes else _own_names(found)
    return any((name, package, found.severity) in had for name in names)


def _item(found: Vulnerability, standing: Sequence[Item] = ()) -> Item:
    """The finding as one item. That of a bulletin names the CVEs that stand, or else all."""
    item = vulnerability_item(found, finding_key(found.id, found))
    if not found.fixes:
        return item
    names = [flaw.ids[0] for flaw in standing] or found.fixes
    ids = tuple(dict.fromkeys((*item.ids, *found.fixes)))
    return replace(item, text=f"{item.text}, for {some(names, 20)}", ids=ids)


def _excuse(found: Vulnerability, excuses: Sequence[Excuse]) -> Excuse:
    """One excuse for a finding, from those for each of its flaws."""
    if not found.fixes:
        return excuses[0]
    item, notes = _item(found), dict.fromkeys(excuse.note for excuse in excuses)
    return replace(excuses[0], key=item.key, item=item.text, note="; ".join(notes), ids=item.ids)
