import datetime
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.errors import InputError
from shipseal.model import facts
from shipseal.model.facts import Finding, Metric, Report, VexProduct, VexStatement
from shipseal.model.manifest import Manifest
from shipseal.model.verdict import ExceptionRequest
from shipseal.policy.approvals import approval_digest
from shipseal.policy.evaluate import check_exceptions
from shipseal.policy.parse import parse_policy
from tests.support.codes import raises_code
from tests.support.judging import (
    QUILL,
    advisory,
    component,
    earlier,
    judge,
    release,
    sealed,
    waiver,
)

GREEN, RED = facts.Tests(3, 0), facts.Tests(3, 0, failed=("a",))
BROKEN = (Report("scan.json", "0" * 64, problem="it is cut short"),)


def outcomes(verdict):
    return {result.rule: result.outcome for result in verdict.rules}


def asking(rule):
    return {"exceptions": (ExceptionRequest(rule, "Outage."),)}


def test_an_unusable_report_holds_back_a_release_whose_rules_do_not_need_it():
    assert outcomes(judge("[tests]", tests=GREEN)) == {"tests": "pass"}
    verdict = judge("[tests]", tests=GREEN, reports=BROKEN)
    assert (verdict.outcome, verdict.rules[0].items) == (
        "incomplete",
        ("scan.json: it is cut short",),
    )
    assert judge("[tests]", tests=RED, reports=BROKEN).outcome == "fail"


def test_an_empty_inventory_is_incomplete():
    verdict = judge("[tests]", Manifest(service="shop", version="1"), tests=GREEN)
    assert outcomes(verdict) == {"inventory": "incomplete", "tests": "pass"}


@pytest.mark.parametrize("tests", [GREEN, RED, facts.Tests(0, 1)])
def test_nothing_is_decided_while_parts_are_missing(tests):
    review = {"missing_parts": ("2/4",), **asking("tests")}
    verdict = judge("[tests]\n[exceptions]", review=review, tests=tests)
    assert (verdict.outcome, verdict.approvals.required) == ("incomplete", 0)
    tests_outcome = "pass" if tests == GREEN else "incomplete"
    assert outcomes(verdict) == {"parts": "incomplete", "tests": tests_outcome}


@pytest.mark.parametrize(("tests", "warned"), [(RED, True), (None, True), (GREEN, False)])
def test_warn_mode(tests, warned):
    verdict = judge("[tests]\nmode = 'warn'", tests=tests)
    assert (verdict.outcome, outcomes(verdict)) == ("pass", {"tests": "pass"})
    assert verdict.rules[0].warned == warned
    assert "no rule can refuse" in verdict.warnings[0]


def test_an_exception_lifts_a_failure_at_the_price_of_approvals():
    verdict = judge("[tests]\n[exceptions]\napprovals = 2", review=asking("tests"), tests=RED)
    assert (verdict.outcome, verdict.approvals.required) == ("pass", 2)
    assert [(one.by, one.item) for one in verdict.rules[0].excused] == [("exception", "failed: a")]
    assert "Outage." in verdict.approvals.reasons[0]
    assert judge("[tests]", review=asking("tests"), tests=RED).outcome == "fail"


def test_an_exception_to_a_failure_with_no_items_needs_approval_too():
    policy = "[promotion]\nfrom = 'staging'\n[exceptions]"
    assert judge(policy, review=asking("promotion")).approvals.required == 1


def test_an_exception_never_lifts_what_was_not_judged():
    assert judge("[tests]\n[exceptions]", review=asking("tests")).outcome == "incomplete"
    manifest = release(component("a@1", "GPL-3.0-only"), "silent@1")
    verdict = judge(
        "[licenses]\nallow = ['MIT']\n[exceptions]", manifest, review=asking("licenses")
    )
    assert verdict.outcome == "incomplete"
    assert verdict.rules[0].items == ("silent@1: its licence is not stated",)


def test_an_exception_gives_no_standing_and_takes_none_away():
    policy = "[findings]\nonly_new = true\n[exceptions]"
    one, two = (Finding("E", "error", "a", 1),), (Finding("E", "error", "a", 2),)
    verdict = judge(
        policy, None, earlier(findings=one), review=asking("findings"), findings=one + two
    )
    baseline = sealed(verdict, findings=one + two)
    assert judge(policy, None, baseline, findings=one + two).outcome == "fail"
    assert judge(policy, None, baseline, findings=one).outcome == "pass"


@pytest.mark.parametrize(
    ("policy", "rule", "reason", "message"),
    [
        ("[tests]", "tests", "Outage.", "exceptions"),
        ("[tests]\n[exceptions]", "test", "Outage.", "'test'.* 'tests'"),
        ("[tests]\n[exceptions]", "evidence", "Outage.", "'evidence'"),
        ("[tests]\n[exceptions]", "tests", " ", "tests.* reason"),
        pytest.param("[tests]\n[exceptions]", "tests", "x" * 2001, "2,000", id="long"),
    ],
)
def test_a_bad_request_for_an_exception(policy, rule, reason, message):
    code = "invalid" if "[exceptions]" in policy else "exception_not_allowed"
    with raises_code(code, InputError, message):
        check_exceptions(parse_policy(policy.encode(), "p"), [ExceptionRequest(rule, reason)])


@pytest.mark.parametrize(
    ("when", "now", "required"),
    [
        ("always", [], 2),
        ("new-component", [("pkg:npm/a@2.0.0", "MIT")], 0),
        ("new-component", [("pkg:npm/b@1.0.0", "MIT")], 2),
        ("new-license", [("pkg:npm/b@1.0.0", "MIT License")], 0),
        ("new-license", [("pkg:npm/b@1.0.0", "ISC")], 2),
        ("major-upgrade", [("pkg:npm/a@1.9.0",)], 0),
        ("major-upgrade", [("pkg:npm/a@2.0.0",)], 2),
        ("major-upgrade", [("pkg:npm/a@1.0.0", "MIT"), ("pkg:npm/a@10.0.0",)], 2),
        ("major-upgrade", [("pkg:npm/a@main",)], 2),
        ("major-upgrade", [("pkg:golang/example.org/m/v2@v2.0.0",)], 2),
        ("waiver-used", [], 0),
    ],
)
def test_approval_conditions(when, now, required):
    baseline = earlier(component("pkg:npm/a@1.0.0", "MIT"), "pkg:golang/example.org/m@v1.0.0")
    manifest = release(*(component(*one) for one in now))
    need = judge(f"[approvals]\nrequired = 2\nwhen = ['{when}']", manifest, baseline).approvals
    assert (need.required, bool(need.reasons)) == (required, bool(required))


@pytest.mark.parametrize(
    ("when", "required"), [("new-component", 1), ("new-license", 1), ("major-upgrade", 0)]
)
def test_approval_conditions_with_no_baseline(when, required):
    assert judge(f"[approvals]\nwhen = ['{when}']").approvals.required == required


@pytest.mark.parametrize(
    ("added", "required"), [("a@11.0", 1), ("a@10.1", 0), ("a@9.1", 0), ("b@11.0", 0)]
)
def test_a_major_version_above_all_earlier_ones_needs_approval_without_a_purl(added, required):
    kept = ("a@9.0", "a@10.0")
    verdict = judge("[approvals]\nwhen = ['major-upgrade']", release(*kept, added), earlier(*kept))
    assert verdict.approvals.required == required


def test_a_waiver_is_no_exception_and_hides_none():
    policy = "[tests]\n[exceptions]\napprovals = 2" + waiver("a")
    assert judge(policy, review=asking("tests"), tests=RED).approvals.required == 0
    both = facts.Tests(3, 0, failed=("a", "b"))
    assert judge(policy, review=asking("tests"), tests=both).approvals.required == 2


def test_vex_counts_as_a_waiver_used():
    vex = (VexStatement(("CVE-1",), "fixed", (VexProduct(QUILL),)),)
    policy = "[vulnerabilities]\n[approvals]\nwhen = ['waiver-used']"
    assert judge(policy, vulnerabilities=(advisory(),), vex=vex).approvals.required == 1


def test_an_approval_survives_midnight_and_no_other_change():
    def on(day):
        policy = "[tests]\n[approvals]" + waiver("a", "2031-01-10")
        return judge(policy, date=datetime.date(2031, 1, day), tests=RED)

    hashed = ("manifest", "policy", "evidence", "baseline")
    covered = dict.fromkeys(["tenant", "environment", *(f"{name}_sha256" for name in hashed)], "x")
    approved = approval_digest(**covered, verdict=on(1))
    assert approval_digest(**covered, verdict=on(10)) == approved
    assert approval_digest(**covered, verdict=on(11)) != approved
    for name in covered:
        assert approval_digest(**covered | {name: "y"}, verdict=on(1)) != approved


POLICY = (
    "[findings]\nmax_warning = 1\nonly_new = true\n[vulnerabilities]\nonly_new = true\n"
    "[licenses]\nallow = ['MIT']\n[metrics.m]\nmax = 2\n[approvals]\nwhen = ['waiver-used']"
    + waiver("R1", path="a")
    + waiver("CVE-1")
)
pick = st.sampled_from
ADVISORIES = pick(["CVE-1", "CVE-2", "CVE-3"])
ABOUT_QUILL = st.just((VexProduct(QUILL),))
TIMES = pick(["", "2030", "2031"])


def evidence(statuses):
    findings = st.builds(Finding, pick(["R1", "R2"]), pick(["error", "warning"]), pick("ab"))
    statements = st.builds(VexStatement, st.tuples(ADVISORIES), pick(statuses), ABOUT_QUILL, TIMES)
    kinds = {
        "findings": findings,
        "vulnerabilities": st.builds(advisory, ADVISORIES, pick(["critical", "high", "low"])),
        "vex": statements,
        "metrics": st.builds(Metric, st.just("m"), pick(["1", "1.0", "2", "3", ""])),
    }
    lists = {kind: st.lists(one, min_size=1, max_size=3).map(tuple) for kind, one in kinds.items()}
    return st.fixed_dictionaries(lists)


ANY = evidence(["fixed", "not_affected", "affected"])


@given(ANY, ANY, st.permutations([component(f"{n}@1", n) for n in ("MIT", "ISC", "Zlib")]))
def test_order_never_matters(before, now, components):
    def backwards(given):
        return {kind: entries[::-1] for kind, entries in given.items()}

    assert judge(POLICY, release(*components), earlier(**before), **now) == judge(
        POLICY, release(*components[::-1]), earlier(**backwards(before)), **backwards(now)
    )


@given(st.permutations(range(8)), st.permutations(range(4, 12)))
def test_the_order_in_which_an_inventory_lists_its_components_never_shows(now, before):
    policy = (
        "[licenses]\nallow = ['MIT']\n[changes]\n[vulnerabilities]\n"
        "[components]\ndeny = ['pkg:npm/p1', 'pkg:npm/p2']\n"
        "[approvals]\nwhen = ['new-component', 'new-license', 'major-upgrade']"
    )

    def verdict(now, before):
        listed = [component(f"pkg:npm/p{n}@{n}", "ISC" if n < 6 else "MIT") for n in now]
        had = [component(f"pkg:npm/p{n}@5", "MIT") for n in before]
        return judge(policy, release(*listed), earlier(*had), vulnerabilities=(advisory(),))

    assert verdict(now, before) == verdict(sorted(now), sorted(before))


@given(ANY, ANY, evidence(["affected"]))
def test_worse_evidence_never_improves_a_rule(before, now, worse):
    more = {kind: now[kind] + worse[kind] for kind in now}
    first, second = (outcomes(judge(POLICY, None, earlier(**before), **one)) for one in (now, more))
    rank = ["pass", "incomplete", "fail"].index
    assert all(rank(second[rule]) >= rank(first[rule]) for rule in first)


def test_an_ordinary_policy_loads_no_heavy_library():
    script = """
import sys
from tests.support.judging import *
policy = "[licenses]\\nallow = ['MIT']\\n[components]\\ndeny = ['pkg:npm/b']\\n[changes]"
verdict = judge(policy, release(component(QUILL, "MIT")), earlier("pkg:npm/quill@2.0.0"))
print(verdict.outcome, {"license_expression", "univers", "cel_expr_python"} & set(sys.modules))
"""
    root = __file__.rpartition("/tests/")[0]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root) == b"pass set()\n"
