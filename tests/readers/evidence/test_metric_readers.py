import pytest

from shipseal.model.facts import Metric
from tests.support.evidence import facts_of, problem, read


def values(content):
    return {metric.name: metric.value for metric in read(content).metrics}


def test_values_are_plain_decimals_and_empty_where_not_finite():
    report = '{"metrics": {"a": 6e-5, "b": 2.0, "c": NaN, "d": -Infinity, "e": null, "NaN": -0.0}}'
    assert values(report) == {"a": "0.00006", "b": "2", "c": "", "d": "", "e": "", "NaN": "0"}
    assert set(read(report).summary()) == {"a", "b", "NaN"}


def test_reports_that_disagree_each_keep_their_value():
    merged = facts_of({"metrics": {"a": 1}}, {"metrics": {"a": 2}}, "a 1.0\n")
    assert merged.metrics == (Metric("a", "1"), Metric("a", "2"))


def test_k6_summary_export_and_its_zeros_for_no_samples():
    metrics = {
        "http_reqs": {"count": 10},
        "http_req_failed": {"passes": 0, "fails": 10, "value": 0, "thresholds": {"rate<1": False}},
        "http_req_tls_handshaking": {"p(95)": 0},
        "http_req_duration{name:typo}": {"avg": 0, "p(95)": 0},
        "errors": {"passes": 0, "fails": 0, "value": 0},
    }
    found = values({"metrics": metrics})
    assert found["http_req_failed.rate"] == found["http_req_tls_handshaking.p95"] == "0"
    assert found["http_req_duration{name:typo}.p95"] == found["errors.rate"] == ""


def test_openmetrics():
    text = (
        "# TYPE wait histogram\n"
        'wait_bucket{le="+Inf"} 3 # {trace_id="a"} 0.5\n'
        "wait_sum{} NaN\n"
        '{"queue.depth", zone="a, b"} 2\n'
        "# EOF"
    )
    assert values(text) == {
        'wait_bucket{le="+Inf"}': "3",
        "wait_sum": "",
        'queue.depth{zone="a, b"}': "2",
    }


def test_an_adk_score_that_one_case_lacks_has_no_mean():
    cases = [
        {
            "finalEvalStatus": status,
            "overallEvalMetricResults": [{"metricName": "m", "score": score}],
        }
        for status, score in ((1, 1.0), (3, None))
    ]
    assert values({"evalCaseResults": cases}) == {
        "adk.cases": "2",
        "adk.pass_rate": "0.5",
        "adk.m": "",
    }


def test_promptfoo_without_costs_does_not_cost_nothing():
    report = {"results": {"stats": {}, "results": [{"success": True}, {"error": "timed out"}]}}
    assert values(report)["promptfoo.cost"] == ""
    assert values(report)["promptfoo.pass_rate"] == "0.5"


@pytest.mark.parametrize(
    ("content", "code", "fact"),
    [
        ({"metrics": {}}, "nothing_measured", "finite"),
        ('{"metrics": {"a": NaN}}', "nothing_measured", "finite"),
        ({"metrics": {"a": True}}, "malformed", "metric a"),
        ({"metrics": {"a": "1,5"}}, "malformed", "metric a"),
        (
            {"metrics": {"http_reqs": {"count": 0}, "vus": {"max": 5}}},
            "nothing_measured",
            "requests",
        ),
        ({"metrics": {"iterations": {"count": 3}}}, "nothing_measured", "requests"),
        ("# TYPE a gauge\n", "nothing_measured", "finite"),
        ("a 1\nb 1_0\n", "malformed", "line 2"),
        ("a 1\nlatency 12", "cut_short", "line 2"),
        ({"results": {"stats": {}, "results": []}}, "nothing_measured", "cases"),
        ({"eval_case_results": []}, "nothing_measured", "cases"),
    ],
)
def test_unusable_metrics(content, code, fact):
    assert fact in problem(content, code)


def test_k6_requests_that_never_connected_have_no_duration():
    metrics = {
        "http_reqs": {"count": 10},
        "http_req_failed": {"passes": 10, "fails": 0, "value": 1},
        "http_req_duration": {"avg": 0, "max": 0, "p(95)": 0},
    }
    found = values({"metrics": metrics})
    assert (found["http_req_duration.p95"], found["http_req_failed.rate"]) == ("", "1")


def test_nested_metrics_are_not_all_taken_for_k6():
    assert "metric a.py:" in problem({"metrics": {"a.py": {"loc": 3}}}, "malformed")


@pytest.mark.parametrize("first", ["a 1 1700000000", "a NaN", "a +Inf", "a{} 1", 'a { x = "y" } 1'])
def test_prometheus_text_needs_no_comment_whatever_its_first_sample(first):
    assert values(f"{first}\nb 2\n")["b"] == "2"


@pytest.mark.parametrize(
    "requests", [{"count": "10"}, {"type": "counter", "values": {"count": "10", "rate": 2}}]
)
def test_k6_names_a_quoted_number(requests):
    cause = problem({"metrics": {"http_reqs": requests}})
    assert "metric http_reqs.count: the value is not a number" in cause
