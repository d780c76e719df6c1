"""Reports that the policy has no table for, and ratings that a level hides."""

import pytest

from shipseal.errors import InputError
from shipseal.model import facts
from shipseal.model.facts import Finding, Metric
from shipseal.model.verdict import Baseline, ExceptionRequest
from tests.support.codes import raises_code
from tests.support.judging import advisory, earlier, judge, release, waiver

POLICY = "[components]\ndeny = ['pkg:npm/left-pad']\n"
FAILING = {
    "tests": facts.Tests(1, 0, failed=("X-1",)),
    "findings": (Finding("X-1", "error"),),
    "vulnerabilities": (advisory("X-1"),),
}
KINDS = pytest.mark.parametrize("kind", FAILING)


@KINDS
def test_a_failing_report_that_no_rule_reads_is_incomplete(kind):
    given = {kind: FAILING[kind]}
    verdict = judge(POLICY, **given)
    assert (verdict.outcome, f"[{kind}]" in verdict.rules[0].remedy) == ("incomplete", True)
    assert judge(f"{POLICY}[{kind}]\nmode = 'warn'", **given).outcome == "pass"
    asking = {"exceptions": (ExceptionRequest(kind, "Outage."),)}
    assert judge(f"{POLICY}[exceptions]", review=asking, **given).outcome == "incomplete"


@KINDS
def test_a_waiver_that_lets_it_through_calls_for_approval(kind):
    policy = f"{POLICY}[approvals]\nwhen = ['waiver-used']{waiver('X-1')}"
    verdict = judge(policy, **{kind: FAILING[kind]})
    assert (verdict.outcome, verdict.approvals.required) == ("pass", 1)


def test_a_rule_in_cel_reads_what_it_mentions():
    def outcome(require):
        return judge(
            f'[[rules]]\nname = "own"\nrequire = "{require}"', tests=FAILING["tests"]
        ).outcome

    assert (outcome("tests.failed < 2"), outcome("service != 'tests'")) == ("pass", "incomplete")


@pytest.mark.parametrize(
    ("rating", "keys", "outcome"),
    [
        ("high", "", "fail"),
        ("critical", "max_error = 9", "fail"),
        ("medium", "", "pass"),
        ("medium", "fail_on_security = 'medium'", "fail"),
        ("critical", "fail_on_security = 'never'", "pass"),
        ("critical", waiver("X-1"), "pass"),
    ],
)
def test_a_security_rating_fails_whatever_the_level(rating, keys, outcome):
    found = (Finding("X-1", "note", security=rating),)
    assert judge(f"[findings]\n{keys}", findings=found).outcome == outcome


def test_a_higher_rating_makes_an_old_finding_new():
    old, new = ((Finding("X-1", "error", security=rating),) for rating in ("low", "high"))
    policy = "[findings]\nonly_new = true"
    assert judge(policy, None, earlier(findings=old), findings=new).outcome == "fail"
    assert judge(policy, None, earlier(findings=new), findings=new).outcome == "pass"


@pytest.mark.parametrize(
    ("baseline", "review", "outcome"),
    [
        (None, None, "incomplete"),
        (None, {"first_release": False}, "incomplete"),
        (None, {"first_release": True}, "pass"),
        (Baseline(release(service="", version="")), None, "incomplete"),
        (earlier(), None, "pass"),
    ],
)
def test_an_increase_needs_something_to_be_measured_from(baseline, review, outcome):
    policy = "[metrics.p95]\nmax_increase_percent = 10"
    assert (
        judge(policy, None, baseline, review=review, metrics=(Metric("p95", "9"),)).outcome
        == outcome
    )


def test_a_fraction_of_one_percent_is_taken_for_a_slip():
    with raises_code("invalid_policy", InputError, match=r"min_lines.* 80\b"):
        judge("[coverage]\nmin_lines = 0.8")


def test_an_exception_with_another_reason_means_something_else():
    def meaning(reason):
        asking = {"exceptions": (ExceptionRequest("tests", reason),)}
        return judge("[tests]\n[exceptions]", review=asking, tests=FAILING["tests"]).meaning()

    assert meaning("Outage.") == meaning("Outage.") != meaning("Deadline.")
