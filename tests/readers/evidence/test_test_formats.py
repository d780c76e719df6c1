"""TRX, NUnit 3 and Go's test events, and test reports of any format taken together."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shipseal.model import facts
from shipseal.readers.inspection import inspect_file
from tests.support.evidence import facts_of, go_test, junit, problem, read, trx

PASSED = '<UnitTestResult testName="a" outcome="Passed"/>'
FAILED = '<UnitTestResult testName="b" outcome="Failed"/>'


def nunit(suite, result="Passed"):
    case = f'<test-case fullname="Shop.Adds" result="{result}"/>'
    return f"<test-run><test-suite {suite}>{case}</test-suite></test-run>"


@pytest.mark.parametrize(
    ("report", "outcome"),
    [
        (trx(PASSED.replace("Passed", "Timeout")), "failed"),
        (trx(PASSED.replace("Passed", "Aborted")), "failed"),
        (trx(PASSED.replace("Passed", "NotExecuted")), "skipped"),
        (nunit("", "Inconclusive"), "skipped"),
        (nunit("", "Warning"), "passed"),
        (nunit("", 'Skipped" label="Invalid'), "failed"),
        (nunit('result="Failed" site="SetUp"', "Failed"), "failed"),
        (go_test("run A", "fail A", "run A", "pass A", "fail"), "failed"),
        (go_test("run A", "skip A", "run BenchmarkB", "pass"), "skipped"),
        (go_test("start", "fail"), "failed"),
        ("go: downloading a\nFAIL\tcart [build failed]\n" + go_test("start", "skip"), "failed"),
    ],
)
def test_a_result_has_one_outcome(report, outcome):
    summary = inspect_file("report", report.encode()).summary
    assert {key: n for key, n in summary.items() if n} == {"total": 1, outcome: 1}


@pytest.mark.parametrize(
    "report",
    [
        trx(PASSED, '<ResultSummary outcome="Aborted"/>'),
        trx(PASSED, '<ResultSummary outcome="Failed"/>'),
        trx(PASSED, '<ResultSummary><Counters error="1"/></ResultSummary>'),
        trx(PASSED.replace("Passed", "InProgress")),
        trx(
            FAILED,
            '<ResultSummary outcome="Failed"><RunInfos><RunInfo>'
            "<Text>The active test run was aborted.</Text></RunInfo></RunInfos></ResultSummary>",
        ),
        nunit('result="Failed" label="Cancelled"', "Failed"),
        nunit('result="Failed" site="TearDown"', "Failed"),
        nunit('result="Failed"'),
        nunit('failed="1"'),
        go_test("run A", "pass A"),
        go_test("run A", "pass A", "run B", "fail"),
        go_test("start", "run A", "start", "run A", "pass A", "pass"),
        go_test("run A", "pass A", "pass", "build-fail"),
    ],
)
def test_a_run_that_was_not_whole_is_unusable(report):
    assert problem(report, "tool_failed")


def test_the_rows_of_a_data_driven_test_count_in_its_place():
    def parent(rows):
        return FAILED.replace("/>", f"><InnerResults>{rows}</InnerResults></UnitTestResult>")

    assert read(trx(parent(PASSED + FAILED))).tests == facts.Tests(1, 0, failed=("b",))
    assert read(trx(parent(PASSED))).tests == facts.Tests(1, 0, failed=("b",))


def test_one_run_in_two_formats_counts_once():
    result = '<UnitTestResult testId="1" testName="Adds" outcome="Failed" duration="00:00:00.25"/>'
    defined = '<UnitTest id="1"><TestMethod className="Shop.Cart, Shop"/></UnitTest>'
    case = '<testcase classname="Shop.Cart" name="Adds" time="0.2500"><failure/></testcase>'
    merged = facts_of(trx(result, defined), junit(case))
    assert merged.tests == facts.Tests(0, 0, failed=("Shop.Cart.Adds",))


def test_joining_two_go_runs_keeps_the_failure():
    runs = go_test("run A", "fail A", "fail"), go_test("run A", "pass A", "pass")
    assert facts_of("".join(runs)).tests == facts_of(*runs).tests == facts.Tests(1, 0, ("shop.A",))


def suite(minute, cases):
    inner = "".join(
        f'<testcase classname="c" name="{name}">{"<failure/>" * failed}</testcase>'
        for name, failed in cases.items()
    )
    return f'<testsuite timestamp="2031-06-30T12:0{minute}:00">{inner}</testsuite>'


@given(
    st.lists(
        st.dictionaries(st.sampled_from("xyz"), st.booleans(), min_size=1), min_size=1, max_size=4
    )
)
def test_runs_count_the_same_merged_split_or_both(runs):
    parts = [suite(minute, cases) for minute, cases in enumerate(runs)]
    whole = f"<testsuites>{''.join(parts)}</testsuites>"
    failed = sorted(f"c.{name}" for cases in runs for name in cases if cases[name])
    expected = facts.Tests(sum(map(len, runs)) - len(failed), 0, tuple(failed))
    for reports in (parts, [whole], [whole, *parts]):
        assert facts_of(*reports).tests == expected
    assert read(whole).made == "2031-06-30T12:00:00Z"
