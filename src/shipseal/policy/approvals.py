"""When a release needs a person's approval, and what exactly that person approves."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, field

from shipseal.canonical import digest
from shipseal.licenses.expressions import Compound, Expression, licenses_in, meaning
from shipseal.model.duties import describe_seats
from shipseal.model.items import some
from shipseal.model.verdict import ApprovalNeed, RuleResult, Verdict
from shipseal.packages.changes import Change, package_of
from shipseal.packages.components import Component, label
from shipseal.packages.versions import major_of
from shipseal.policy.rules.base import Count, Locked, RuleInputs

Condition = Literal["always", "new-component", "new-license", "major-upgrade", "waiver-used"]

#: Go puts a module's major version in its path.
_GO_MAJOR = re.compile(r"^(pkg:golang/.*)[./]v[0-9]+$")


class Approvals(Struct, frozen=True, forbid_unknown_fields=True):
    """How many people must approve a release, and when."""

    required: Count = 1
    when: Annotated[tuple[Condition, ...], Meta(min_length=1)] = ("always",)
    #: How many approvers must be of each group. One person fills one seat.
    groups: dict[str, Count] = field(default_factory=dict, name="from")
    locked: Locked = False

    @property
    def people(self) -> int:
        """Count the distinct people that it takes: `required`, or more if the groups need more."""
        return max(self.required, sum(self.groups.values()))


class Exceptions(Struct, frozen=True, forbid_unknown_fields=True):
    """Lets a review ask to pass a failed rule once, if this many people approve."""

    approvals: Annotated[int, Meta(ge=1)] = 1
    locked: Locked = False


def approval_need(
    approvals: Approvals | None,
    exceptions: Exceptions | None,
    inputs: RuleInputs,
    results: Sequence[RuleResult],
) -> ApprovalNeed:
    """Work out how many approvals the release needs, and why."""
    required, reasons = 0, []
    if approvals and approvals.people:
        met = (
            reason(inputs, results) for when, reason in _REASONS.items() if when in approvals.when
        )
        reasons = list(filter(None, met))
        required = approvals.people if reasons else 0
    if inputs.circumstances.rejected:
        required = max(approvals.people if approvals else 0, 1)
        reasons.insert(0, "An approver rejected this version earlier.")
    groups = {g: n for g, n in approvals.groups.items() if n} if approvals and required else {}
    if groups:
        reasons.append(f"The approvals must include {describe_seats(groups)}.")
    for result in results:
        granted = next((excuse for excuse in result.excused if excuse.by == "exception"), None)
        if granted and exceptions:
            required = max(required, exceptions.approvals)
            reasons.append(f"An exception to the rule {result.rule} is asked for: {granted.note}")
    return ApprovalNeed(required, tuple(reasons), groups or UNSET)


def approval_digest(
    *,
    tenant: str,
    environment: str,
    manifest_sha256: str,
    policy_sha256: str,
    evidence_sha256: str,
    baseline_sha256: str,
    verdict: Verdict,
    rejections: Sequence[int] = (),
) -> str:
    """Digest what an approver approves: the verdict's inputs and its meaning, not its wording.

    `rejections` numbers the version's earlier rejections, so an approval that was given without
    one of them in view is on another digest.
    """
    return digest(
        {
            "schema": "shipseal.approval.v2",
            "tenant": tenant,
            "environment": environment,
            "manifest": manifest_sha256,
            "policy": policy_sha256,
            "evidence": evidence_sha256,
            "baseline": baseline_sha256,
            "verdict": verdict.meaning(),
            **({"rejections": sorted(rejections)} if rejections else {}),
        }
    )


def _listing(heading: str, things: Sequence[object]) -> str:
    return f"{heading}: {some(things)}." if things else ""


def _new_component(inputs: RuleInputs, _: Sequence[RuleResult]) -> str:
    if inputs.baseline is None:
        return "There is no baseline, so every component is new."
    return _listing("New components", inputs.changes.added)


def _new_license(inputs: RuleInputs, _: Sequence[RuleResult]) -> str:
    if inputs.baseline is None:
        return "There is no baseline, so every licence is new."
    now, before = _terms(inputs.manifest.components), _terms(inputs.baseline.manifest.components)
    new = _licenses(now) - _licenses(before)
    # `MIT OR GPL-3.0-only` in the baseline named the GPL, and bound nobody to it.
    new |= {str(term) for term in now if not _is_met(term, before) and not _licenses({term}) & new}
    sources = _sources(inputs.manifest.components, new) if new else {}
    named = [f"{name} (in {some(sorted(sources[name]), 3)})" for name in sorted(new)]
    return _listing("New licences", [*named, *inputs.changes.relicensed])


def _sources(components: Sequence[Component], wanted: set[str]) -> dict[str, list[str]]:
    """Name the components that bring each of these licences, or choices among licences."""
    sources: dict[str, list[str]] = {name: [] for name in wanted}
    brought: dict[tuple[str, ...], set[str]] = {}
    for component in components:
        if component.licenses not in brought:
            terms = _terms([component])
            brought[component.licenses] = wanted & (_licenses(terms) | set(map(str, terms)))
        for name in brought[component.licenses]:
            sources[name].append(label(component))
    return sources


def _terms(components: Sequence[Component]) -> set[Expression]:
    """Each licence that applies, and each choice among licences."""
    expressions = filter(None, map(meaning, {component.licenses for component in components}))
    return {
        term
        for whole in expressions
        for term in (
            whole.parts if isinstance(whole, Compound) and whole.operator == "AND" else [whole]
        )
    }


def _licenses(terms: set[Expression]) -> set[str]:
    return {str(one) for term in terms for one in licenses_in(term) if one.id}


def _is_met(term: Expression, accepted: set[Expression]) -> bool:
    if term in accepted:
        return True
    if isinstance(term, Compound):
        combine = all if term.operator == "AND" else any
        return combine(_is_met(part, accepted) for part in term.parts)
    return not term.id


def _major_upgrade(inputs: RuleInputs, _: Sequence[RuleResult]) -> str:
    """Besides plain ones: a change with no order, and another major version beside the old one."""
    if inputs.baseline is None:
        return ""
    changes = inputs.changes
    major = [one for one in changes.upgraded if major_of(one.old) != major_of(one.new)]
    earlier: dict[str, dict[str, str]] = {}
    for old in sorted(inputs.baseline.manifest.components) if changes.added else ():
        earlier.setdefault(_project(package_of(old)), {})[major_of(old.version)] = old.version
    for one in changes.added:
        majors, now = earlier.get(_project(one.purl or one.name), {}), major_of(one.new)
        if (
            majors
            and (highest := max(majors, key=_by_value))
            and _by_value(now) > _by_value(highest)
        ):
            major.append(Change(one.name, one.purl, majors[highest], one.new))
    reasons = (
        _listing("Major upgrades", sorted(major)),
        _listing("Changes that may be major upgrades", changes.unordered),
    )
    return " ".join(filter(None, reasons))


def _project(package: str) -> str:
    return _GO_MAJOR.sub(r"\1", package)


def _by_value(digits: str) -> tuple[int, str]:
    return len(digits), digits


def _waiver_used(_: RuleInputs, results: Sequence[RuleResult]) -> str:
    used = [one.item for result in results for one in result.excused if one.by != "exception"]
    return _listing("Passed by a waiver or a VEX statement", used)


_REASONS: dict[Condition, Callable[[RuleInputs, Sequence[RuleResult]], str]] = {
    "always": lambda _case, _results: "The policy asks for approval of every release.",
    "new-component": _new_component,
    "new-license": _new_license,
    "major-upgrade": _major_upgrade,
    "waiver-used": _waiver_used,
}
