import pytest
from msgspec.structs import replace

from shipseal.canonical import canonical
from shipseal.errors import RefusedError
from shipseal.model import facts
from shipseal.model.verdict import Baseline, Circumstances
from shipseal.packages.components import Component
from shipseal.policy.evaluate import evaluate
from shipseal.policy.parse import parse_policy
from shipseal.seal import create
from shipseal.seal.verify import verify_seal
from tests.support.codes import raises_code
from tests.support.sealing import DATE, FACTS, POLICY, Sealer, manifest_of

VERDICT = evaluate(manifest_of(), FACTS, None, parse_policy(POLICY, "p"), DATE, Circumstances())
FIRST = Circumstances(first_release=True)
FAILING = facts.Facts(tests=facts.Tests(passed=3, skipped=0, failed=("test_checkout",)))


def replay(**fields):
    sealer = Sealer()
    seal = sealer.seal(**{"verdict": VERDICT, **fields})
    anything = dict.fromkeys(("service", "version", "environment"))
    return verify_seal(seal, sealer.trust(), **anything, source="x").replay()


def test_an_honest_verdict_comes_out_the_same():
    assert replay() == VERDICT


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"facts": canonical(FAILING)}, "'fail'.*: tests"),
        ({"policy": POLICY + b"[approvals]\nrequired = 1\n"}, "'pass'"),
        ({"policy": b"[unheard_of]\n"}, "unheard_of"),
        ({"circumstances": Circumstances(missing_parts=("2/2",))}, "'incomplete'.*: parts"),
        ({"verdict": replace(VERDICT, evaluator=99)}, "evaluator 99"),
    ],
)
def test_a_signed_pass_that_the_members_do_not_bear_out_is_refused(fields, named):
    code = "seal_too_new" if "verdict" in fields else "replay_differs"
    with raises_code(code, RefusedError, named):
        replay(**fields)


def judged_by(policy):
    verdict = evaluate(manifest_of(), FACTS, None, parse_policy(policy, "p"), DATE, FIRST)
    return {"policy": policy, "verdict": verdict}


def test_the_sealed_baseline_is_judged_too():
    higher = Baseline(manifest_of(components=(Component("lib", "3.0"),)))
    with raises_code("replay_differs", RefusedError, r"'fail'"):
        replay(**judged_by(b"[changes]"), baseline=higher)


def test_a_pass_that_was_signed_without_its_approvals_is_refused(monkeypatch):
    monkeypatch.setattr(create, "check_sealable", lambda *_: None)
    with raises_code("not_sealable", RefusedError, r"0 of the 1"):
        replay(**judged_by(b"[approvals]"))


def test_a_verdict_that_was_worded_otherwise_replays():
    reworded = tuple(replace(rule, message="All is well.", remedy="-") for rule in VERDICT.rules)
    assert replay(verdict=replace(VERDICT, rules=reworded, warnings=("Old advice.",))) == VERDICT


def test_a_verdict_about_other_items_does_not():
    policy = b"[tests]\nmode = 'warn'\n[approvals]\nwhen = ['waiver-used']"
    other = facts.Facts(tests=facts.Tests(passed=3, skipped=0, failed=("test_refund",)))
    verdict = evaluate(manifest_of(), other, None, parse_policy(policy, "p"), DATE)
    assert replay(policy=policy, verdict=verdict, facts=canonical(other)) == verdict
    with raises_code("replay_differs", RefusedError, r"in: tests"):
        replay(policy=policy, verdict=verdict, facts=canonical(FAILING))


def test_an_earlier_evaluators_seal_is_held_to_todays_rules():
    old = replace(VERDICT, evaluator=1)
    assert replay(verdict=old) == VERDICT
    unread = replace(FACTS, vulnerabilities=(facts.Vulnerability("CVE-1", "critical", "lib"),))
    with raises_code("replay_differs", RefusedError, match=r"earlier.*\[vulnerabilities\]"):
        replay(verdict=old, facts=canonical(unread))
