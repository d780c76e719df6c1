import pytest

from shipseal.model import facts
from tests.support.evidence import facts_of, junit, problem, read


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("><system-out>error</system-out>", "passed"),
        ("><failure/><failure/>", "failed"),
        ("><skipped/><error/>", "failed"),
        ("><failure/><rerunFailure/><flakyFailure/>", "failed"),
        ("><rerunError/>", "failed"),
        ('status="fail">', "failed"),
        ('status="notrun"><skipped message="Unable to find executable"/>', "failed"),
        ('status="notrun"><skipped message="SKIP_RETURN_CODE=77"/>', "skipped"),
        ('status="disabled">', "skipped"),
        ('status="run" result="skipped">', "skipped"),
        ("><flakyError/><flakyFailure/>", "passed flaky"),
    ],
)
def test_a_case_has_one_outcome(case, outcome):
    summary = read(junit(f'<testcase name="a" {case}</testcase>')).summary()
    assert {key: n for key, n in summary.items() if n} == dict.fromkeys(
        ["total", *outcome.split()], 1
    )


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        ('classname="tests.test_cart" name="test_sum[2]"', "tests.test_cart.test_sum[2]"),
        ('classname="" name="tests.test_cart"', "tests.test_cart"),
        ('classname="cart adds" name="cart adds"', "cart adds"),
    ],
)
def test_a_case_is_named_as_a_waiver_would(attributes, name):
    assert read(junit(f"<testcase {attributes}><error/></testcase>")).tests.failed == (name,)


def test_headers_are_not_believed():
    assert problem(junit("", 'tests="6"'), "nothing_measured")
    nested = '<testsuite><testcase name="deep"><failure/></testcase></testsuite>'
    assert read(junit(nested, 'tests="0" failures="0"')).tests.failed == ("deep",)


def test_a_suite_that_failed_outside_its_cases_is_a_failed_test():
    tests = read(junit('<testcase name="a"/><error message="tear-down"/>')).tests
    assert tests == facts.Tests(passed=1, skipped=0, failed=("unit",))


def test_pytest_reruns_are_attempts_and_not_passes():
    cases = (
        '<testcase name="a"/>' * 3 + '<testcase name="b"/><testcase name="b"><failure/></testcase>'
    )
    tests = read(junit(cases, 'tests="2"')).tests
    assert tests == facts.Tests(passed=1, skipped=0, failed=("b",), flaky=("a",))


def test_cases_that_merely_share_a_name_each_count():
    cases = '<testcase name="a"><failure/></testcase>' + '<testcase name="a"/>' * 2
    assert read(junit(cases, 'tests="3"')).tests == facts.Tests(2, 0, failed=("a",))


def test_a_pass_in_one_report_does_not_undo_a_failure_in_another():
    merged = facts_of(
        junit('<testcase name="a"/>'), junit('<testcase name="a"><error/></testcase>')
    )
    assert merged.tests == facts.Tests(passed=1, skipped=0, failed=("a",))


@pytest.mark.parametrize(
    "report",
    [
        junit('<testcase name="a"/>', 'failures="1"'),
        junit('<testcase name="a"><failure/></testcase>', 'failures="1" errors="1"'),
        junit('<testcase name="a"><flakyFailure/></testcase>', 'errors="1"'),
        junit('<testcase name="a"/><testsuite name="never started" errors="1"/>'),
        '<testsuites errors="1"><testsuite><testcase name="a"/></testsuite></testsuites>',
        junit('<testcase name="a"/><testcase time="0.000"/>'),
    ],
)
def test_a_run_that_was_not_whole_is_unusable(report):
    assert problem(report, "tool_failed")


def test_a_header_may_count_each_fault_of_a_case_and_a_failed_attempt():
    cases = '<testcase name="a"><failure/><rerunFailure/><error/></testcase>'
    cases += '<testcase name="b"><flakyFailure/></testcase>'
    tests = read(junit(cases, 'failures="3" errors="1"')).tests
    assert tests == facts.Tests(1, 0, failed=("a",), flaky=("b",))


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("!Pay Add Pay", facts.Tests(2, 0, flaky=("Pay",))),
        ("!Pay !Pay Add", facts.Tests(1, 0, failed=("Pay",))),
        ("!Pay/a !Pay Add Pay/b Pay/a Pay", facts.Tests(4, 0, flaky=("Pay", "Pay/a"))),
        ("!Pay Add Add Pay", facts.Tests(3, 0, failed=("Pay",))),
        ("!Pay Pay/b Pay", facts.Tests(2, 0, failed=("Pay",))),
        ("Pay Add !Pay", facts.Tests(2, 0, failed=("Pay",))),
    ],
)
def test_gotestsum_reruns_differ_from_a_count_of_two(runs, expected):
    cases = "".join(
        f'<testcase name="{run.lstrip("!")}">{"<failure/>" * run.count("!")}</testcase>'
        for run in runs.split()
    )
    go = '<properties><property name="go.version" value="go1.24"/></properties>'
    assert read(junit(go + cases)).tests == expected
