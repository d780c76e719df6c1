"""The verdict on a release: a pure function, so anyone who has a seal can compute it again."""

import datetime
from collections.abc import Sequence
from typing import Final

from msgspec import UNSET
from msgspec.structs import replace

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.model.facts import Facts
from shipseal.model.items import Item
from shipseal.model.manifest import Manifest
from shipseal.model.signed import Source
from shipseal.model.verdict import (
    Baseline,
    Circumstances,
    ExceptionRequest,
    Excuse,
    RuleResult,
    Verdict,
    worst_outcome,
)
from shipseal.policy.approvals import approval_need
from shipseal.policy.parse import Policy
from shipseal.policy.rules.always import judge_inputs, judge_unread
from shipseal.policy.rules.base import Judgement, RuleInputs, Shortfall
from shipseal.policy.values import nearest
from shipseal.policy.waivers import Waivers

EVALUATOR: Final = 2
_STATELESS: Final = Circumstances()


def evaluate(
    manifest: Manifest,
    facts: Facts,
    baseline: Baseline | None,
    policy: Policy,
    date: datetime.date,
    circumstances: Circumstances = _STATELESS,
) -> Verdict:
    """Judge a release by a policy on a date."""
    return evaluate_case(manifest, facts, baseline, policy, date, circumstances)[0]


def evaluate_case(
    manifest: Manifest,
    facts: Facts,
    baseline: Baseline | None,
    policy: Policy,
    date: datetime.date,
    circumstances: Circumstances = _STATELESS,
) -> tuple[Verdict, RuleInputs]:
    """Judge a release, and also return the inputs, which cache the changes from the baseline."""
    waivers = Waivers(policy.waivers, manifest.service, date)
    facts = policy.believed(facts, circumstances)
    inputs = RuleInputs(manifest, facts, baseline, circumstances, waivers, date)
    requests = sorted((one.rule, one.reason.strip()) for one in circumstances.exceptions)
    reasons = dict(requests) if policy.exceptions else {}
    rules = policy.named_rules()

    always = (*judge_inputs(inputs), *judge_unread(inputs, rules))
    results = [_result(name, judgement) for name, judgement in always]
    warnings: list[str] = []
    sources: list[Source] = []
    for name, rule in rules.items():
        if rule.mode == "off":
            warnings.append(f'The rule {name} has mode = "off", so it was not judged.')
            continue
        judgement = rule.judge(name, inputs)
        warnings += judgement.warnings
        sources += judgement.sources
        result = _result(name, judgement)
        if result.outcome != "pass" and rule.mode == "warn":
            result = replace(result, outcome="pass", warned=True)
        elif result.outcome == "fail" and circumstances.missing_parts:
            # Any part may still add to the evidence, or be recorded again.
            result = replace(result, outcome="incomplete", message=f"So far: {result.message}")
        elif judgement.failure and reasons.get(name):
            result = _result(name, _excepted(judgement, judgement.failure, reasons.pop(name)))
        results.append(result)

    warnings += waivers.warnings(shared=circumstances.stateful)
    warnings += (f"The exception to {name} is unused: it lifts only a failure." for name in reasons)
    if {rule.mode for rule in rules.values()} - {"off"} == {"warn"}:
        warnings.append('Every rule has mode = "warn", so no rule can refuse a release.')
    verdict = Verdict(
        outcome=worst_outcome(results),
        rules=tuple(results),
        warnings=tuple(warnings),
        approvals=approval_need(policy.approvals, policy.exceptions, inputs, results),
        inventories=circumstances.inventories,
        passed_over=circumstances.passed_over,
        sources=tuple(sources) or UNSET,
        date=date,
        evaluator=EVALUATOR,
    )
    return verdict, inputs


def check_exceptions(policy: Policy, requests: Sequence[ExceptionRequest]) -> None:
    """Raise InputError unless the policy allows each exception, and each has a reason."""
    rules = policy.named_rules()
    for request in requests:
        if policy.exceptions is None:
            raise InputError(
                "this policy allows no exceptions",
                remedy="Meet the rule, or have the policy's owner add a waiver or [exceptions].",
                code="exception_not_allowed",
            )
        if request.rule not in rules:
            cause = f"the policy has no rule {request.rule[:140]!r}"
            raise InputError(f"{cause}; {nearest(request.rule[:140], rules)}")
        if not request.reason.strip():
            cause = f"the exception to {request.rule} has no reason"
            raise InputError(cause, remedy="Give one with --reason.")
        if len(request.reason) > LIMITS.text_length:
            raise InputError(f"a reason may have at most {LIMITS.text_length:,} characters")


def _result(name: str, judgement: Judgement) -> RuleResult:
    shortfalls = list(filter(None, (judgement.failure, judgement.doubt)))
    items = [item for shortfall in shortfalls for item in shortfall.items]
    return RuleResult(
        rule=name,
        outcome="fail" if judgement.failure else "incomplete" if judgement.doubt else "pass",
        message=judgement.message,
        items=tuple(item.text for item in items),
        keys=tuple(item.key for item in items),
        remedy=" ".join(shortfall.remedy for shortfall in shortfalls),
        excused=tuple(judgement.excused),
        notes=tuple(judgement.notes),
    )


def _excepted(judgement: Judgement, failure: Shortfall, reason: str) -> Judgement:
    """Lift the failure. What the rule could not judge stays unjudged."""
    items = failure.items or [Item(judgement.message, failure.measure)]
    granted = (Excuse(one.key, one.text, "exception", reason, one.ids) for one in items)
    return replace(
        judgement,
        message=f"By exception: {judgement.message}",
        failure=None,
        excused=[*judgement.excused, *granted],
    )
