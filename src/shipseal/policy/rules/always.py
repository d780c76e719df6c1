"""What holds a release back under any policy. Neither a mode nor an exception lifts these."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from shipseal.model.facts import InventoryFile, Report
from shipseal.model.items import Item, counted
from shipseal.model.subjects import contradictions
from shipseal.policy.rules.base import Judgement, Rule, RuleInputs, Shortfall, sentence
from shipseal.policy.rules.custom import CustomRule
from shipseal.policy.rules.findings import FindingsRule
from shipseal.policy.rules.tests import TestsRule
from shipseal.policy.rules.vulnerabilities import VulnerabilitiesRule

#: The rules that can fail with no key set. Each is named as the facts that it reads are.
_DEFAULTS: Mapping[str, Rule] = {
    "tests": TestsRule(),
    "findings": FindingsRule(),
    "vulnerabilities": VulnerabilitiesRule(),
}
_MAKE_AGAIN = (
    "Make {} again, from the commit and the image digest that you release. For one platform of an "
    "index, give the tool the index's digest and its --platform option. If the release itself is "
    "misnamed, correct --source or --image."
)


def judge_inputs(inputs: RuleInputs) -> Iterator[tuple[str, Judgement]]:
    """Give a doubt for each of the inventory, the parts and the evidence that falls short."""
    circumstances, reports = inputs.circumstances, inputs.facts.reports
    # A VEX document may well speak of other releases. Its statements are matched one by one.
    scans = {scan.report for scan in inputs.facts.scans}
    measured = [one for one in reports if one.kind != "vex" or one.sha256 in scans]
    foreign = contradictions(inputs.manifest.artifacts, circumstances, measured)
    if not inputs.manifest.components:
        remedy = "Give an SBOM or a lock file with --inventory."
        yield "inventory", Judgement("The release has no components.", doubt=Shortfall(remedy))
    elif sboms := [item for file, item in foreign.items() if isinstance(file, InventoryFile)]:
        message = sentence(_about_another(sboms, "inventory", "inventories"))
        yield "inventory", Judgement(message, doubt=Shortfall(_MAKE_AGAIN.format("it"), sboms))
    if missing := circumstances.missing_parts:
        message = f"The build still lacks {counted(len(missing), 'part')}."
        remedy = "Record them with `shipseal record --build ID --part N/M`."
        yield "parts", Judgement(message, doubt=Shortfall(remedy, [Item(n, n) for n in missing]))
    others = [item for file, item in foreign.items() if isinstance(file, Report)]
    unusable = [Item(f"{one.name}: {one.problem}", one.sha256) for one in reports if one.problem]
    if unusable or others:
        yield "evidence", _evidence(unusable, others)


def judge_unread(inputs: RuleInputs, rules: Mapping[str, Rule]) -> Iterator[tuple[str, Judgement]]:
    """Hold each kind of report that no rule reads to its rule's defaults.

    A failure is only a doubt, since the policy's author may mean to tolerate it.
    """
    custom = [
        rule for rule in rules.values() if isinstance(rule, CustomRule) and rule.mode != "off"
    ]
    for name, default in _DEFAULTS.items():
        if (
            name in rules
            or getattr(inputs.facts, name) is None
            or any(r.reads(name) for r in custom)
        ):
            continue
        judged = default.judge(name, inputs)
        message = f"The policy has no [{name}] table. By its defaults: {judged.message}"
        if judged.failure:
            remedy = f'Add [{name}] to the policy, with mode = "warn" to only record this.'
            doubt = replace(judged.failure, remedy=remedy)
            yield name, Judgement(message, doubt=doubt, excused=judged.excused)
        elif judged.excused:
            # Approvers are to see all that a waiver or a VEX statement let through.
            yield name, Judgement(message, excused=judged.excused)


def _evidence(unusable: Sequence[Item], others: Sequence[Item]) -> Judgement:
    clauses, remedies = [], []
    if unusable:
        clauses.append(f"{counted(len(unusable), 'report')} cannot be used")
        remedies.append("Run the tools that wrote them again, and give the new files.")
    if others:
        clauses.append(_about_another(others, "report", "reports"))
        remedies.append(_MAKE_AGAIN.format("each report"))
    return Judgement(sentence(*clauses), doubt=Shortfall(" ".join(remedies), [*unusable, *others]))


def _about_another(items: Sequence[Item], one: str, several: str) -> str:
    return f"{counted(len(items), f'{one} is', f'{several} are')} about another image or commit"
