"""Judging a sealed release by a draft policy, from what its seal holds."""

import datetime

from msgspec import Struct
from msgspec.structs import replace

from shipseal.model.items import counted
from shipseal.model.signed import Signed
from shipseal.model.verdict import Outcome, RuleResult, worst_outcome
from shipseal.policy.evaluate import evaluate
from shipseal.policy.parse import Policy, parse_policy
from shipseal.seal import container
from shipseal.seal.contents import VerifiedSeal
from shipseal.signatures.envelopes import with_public_root


class Trial(Struct, frozen=True):
    """How a sealed release would fare under a draft."""

    release: str
    outcome: Outcome
    rules: tuple[RuleResult, ...] = ()
    #: What a seal cannot tell, and what else would differ.
    notes: tuple[str, ...] = ()


def try_policy(sealed: VerifiedSeal, draft: Policy, today: datetime.date) -> Trial:
    """Judge a release again. Its reports count as of its seal's date, and waivers as of today."""
    manifest, then, circumstances = sealed.manifest, sealed.verdict, sealed.circumstances
    holding = tuple(waiver for waiver in draft.waivers if waiver.expires >= today)
    draft = replace(draft, waivers=holding)
    wanted, unkept = draft.wanted_signatures(), _unkept_signatures(sealed, draft)
    if any(wanted):
        signed = with_public_root(circumstances.signed or Signed(), wanted)
        circumstances = replace(circumstances, signed=signed)
    verdict = evaluate(manifest, sealed.facts, sealed.baseline, draft, then.date, circumstances)
    rules, notes = {result.rule: result for result in verdict.rules}, []

    source = draft.promotion.source if draft.promotion else ""
    promoted = circumstances.promoted.environment if circumstances.promoted else ""
    if source != promoted and "promotion" in rules and rules["promotion"].outcome != "pass":
        message = f"The seal does not say whether this version was sealed in {source}."
        rules["promotion"] = RuleResult("promotion", "incomplete", message)
        notes.append("Only a review can judge promotion.")
    notes += (
        f"Its policy had no such [{name}], so the seal does not hold those signatures. To see "
        'what it would find, review with mode = "warn" first.'
        for name in unkept
    )
    if verdict.approvals.required > then.approvals.required:
        needed = counted(verdict.approvals.required, "approval")
        notes.append(f"It would wait for {needed}. It needed {then.approvals.required} then.")
    if verdict.excepted:
        notes.append(f"It rests on its exception to {', '.join(verdict.excepted)}.")
    release = f"{manifest.service}@{manifest.version}"
    return Trial(release, worst_outcome(rules.values()), tuple(rules.values()), tuple(notes))


def _unkept_signatures(sealed: VerifiedSeal, draft: Policy) -> list[str]:
    """Name the draft's tables that verify what the sealed policy did not have kept."""
    if not any(now := draft.wanted_signatures()):
        return []
    then = parse_policy(sealed.policy, container.POLICY).wanted_signatures()
    lacking = {
        "provenance": now.provenance > then.provenance,
        "signed_reports": now.vex > then.vex or now.reports > then.reports,
    }
    return [name for name, lacks in lacking.items() if lacks]
