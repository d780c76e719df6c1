import json
import socket

import msgspec
import pytest

from shipseal.agents.a2a import skills
from shipseal.errors import InputError
from shipseal.gate.releases import record
from shipseal.gate.reviews import inputs
from shipseal.gate.reviews import outcome as review_outcome
from shipseal.model.verdict import RuleResult
from shipseal.selftest import inventories, releases
from shipseal.selftest.scoring import CaseResult, Threshold, score
from shipseal.selftest.send import plan
from tests.support import deployment
from tests.support.codes import raises_code

KINDS = inventories.KINDS + releases.KINDS
PATIENT = ("--max-p95-ms", 1e9)
ONE_OF_EACH = ("--cases", len(KINDS), *PATIENT)
INVENTORIES = ("--inventories-only", "--cases", len(inventories.KINDS), *PATIENT)


def failed_gates(result):
    return {gate["metric"] for gate in result.json["gates"] if not gate["passed"]}


def judging(monkeypatch, outcome):
    """Has the services give every release, and every rule, one outcome."""
    honest = inputs.LoadedInputs.judge

    def judge(*args):
        verdict = honest(*args)
        rules = tuple(RuleResult(rule.rule, outcome, "always") for rule in verdict.rules)
        return msgspec.structs.replace(verdict, outcome=outcome, rules=rules)

    monkeypatch.setattr(inputs.LoadedInputs, "judge", judge)


@pytest.mark.sqlite_only
def test_the_embedded_gate_gets_every_case_right_and_its_report_is_evidence(embedded):
    before = embedded.state()
    report = embedded.ok("eval", "--out", "eval.json", *PATIENT)

    metrics = report["metrics"]
    assert (metrics["eval.cases"], metrics["eval.right"], report["wrong"]) == (200, 200, [])
    assert (metrics["eval.acceptances.right"], metrics["eval.refusals.right"]) == (76, 124)
    assert report["kinds"].keys() == {kind.name for kind in KINDS}
    assert embedded.state() == before
    assert embedded.ok("inspect", "eval.json")["kind"] == "metrics"

    inventory = embedded.build().inventory
    for rule, code in (("min = 1", 0), ("max = 0.5", 1)):
        (embedded.folder / "p.toml").write_text(f'[metrics."eval.refusals.rate"]\n{rule}\n')
        flags = ("--inventory", inventory, "--evidence", "eval.json", "--policy", "p.toml")
        assert embedded.run("check", *flags).code == code


def test_running_services_keep_their_policies_and_history(tmp_path):
    with deployment.served(tmp_path, open_calls=False, signed_only=True) as served:
        service = served.service()
        views = [("list",), ("identity", "list"), ("policy", "show", "--service", service)]
        seen, before = [served.ok(*view) for view in views], served.state()

        report = served.ok("eval", *ONE_OF_EACH)

        # The card, the tools' 401, their discovery, the manifest, the recording and the review.
        assert report["kinds"]["release.valid"]["calls_per_case"] == 6
        assert [served.ok(*view) for view in views] == seen
        after = served.state()
        assert after["identities"] == before["identities"]
        for table in ("policies", "builds", "reviews", "seals", "contributors"):
            added = after[table] - before[table]
            assert added and before[table] <= after[table]
            assert all("default" not in row for row in added)
        assert not any("needs_evidence" in row for row in after["reviews"])
        with served.http() as http:
            assert 'shipseal_reviews{state="refused"} 0.0' in http.get("/metrics").text


def test_it_fails_a_reviewer_that_accepts_everything(served, monkeypatch):
    def verify(text):
        built = json.loads(text)
        digests = dict.fromkeys(("received_sha256", "recomputed_sha256"), built["sha256"])
        return json.dumps({"count": built["manifest"]["count"], "verified": True, **digests})

    judging(monkeypatch, "pass")
    monkeypatch.setattr(skills, "verify_inventory", verify)
    monkeypatch.setattr(record, "check_request", lambda *_: (1, 1))
    monkeypatch.setattr(review_outcome, "conflict_with_earlier_seal", lambda *_: None)

    result = served.run("eval", *ONE_OF_EACH, "--json")

    assert (result.code, failed_gates(result)) == (1, {"eval.refusals.rate"})
    bad = {kind.name for kind in KINDS if kind.expected == "refused"}
    refused_by_the_tools = {"inventory.duplicate-name", "inventory.blank-field"}
    wrong = {case["kind"]: case["got"] for case in result.json["wrong"]}
    assert wrong == dict.fromkeys(bad - refused_by_the_tools, "accepted")


def test_it_fails_a_reviewer_that_refuses_everything(served, monkeypatch):
    judging(monkeypatch, "fail")
    monkeypatch.setattr(skills, "verify_inventory", lambda _: '{"error": "", "verified": false}')

    result = served.run("eval", *ONE_OF_EACH, "--json")

    metrics = result.json["metrics"]
    assert result.code == 1
    assert "eval.acceptances.rate" in failed_gates(result)
    assert (metrics["eval.acceptances.right"], metrics["eval.acceptances.wrong"]) == (0, 0)
    assert metrics["eval.refusals.wrong"] == metrics["eval.acceptances.expected"] == 4


def test_a_reviewer_that_crashes_scores_no_right_refusal(served, monkeypatch):
    monkeypatch.setattr(skills, "verify_inventory", lambda _: 1 / 0)
    result = served.run("eval", *INVENTORIES, "--json")
    assert result.code == 1
    assert {case["got"] for case in result.json["wrong"]} == {"error"}
    assert result.json["kinds"]["inventory.altered-digest"]["right"] == 0


def test_cost_and_latency_are_gated_and_the_report_is_still_written(served):
    limits = ("--max-calls", 1, "--max-bytes", 100, "--max-p95-ms", 0)
    result = served.run("eval", *INVENTORIES[: -len(PATIENT)], *limits, "--out", "slow.json")
    assert result.code == 1
    for metric in ("calls_per_case", "bytes_per_case", "latency_ms.p95"):
        assert f"FAIL  eval.{metric}" in result.out
    assert "Right refusals: 7 of 7" in result.out
    assert (
        json.loads((served.folder / "slow.json").read_text())["metrics"]["eval.gates_failed"] == 3
    )


def test_a_seed_gives_the_same_cases_again(served):
    def sizes(seed):
        kinds = served.ok("eval", *INVENTORIES, "--seed", seed)["kinds"]
        return kinds["inventory.duplicate-name"]["bytes_per_case"]

    assert sizes(7) == sizes(7) != sizes(8)


def test_releases_need_an_operator_or_the_evaluations_own_tenant(served):
    builder = served.identity("service", "record", "review")
    before = served.state()
    result = served.run("eval", *ONE_OF_EACH, who=builder)
    assert result.code == 5
    assert "--inventories-only" in result.err
    assert served.run("eval", *INVENTORIES, who=builder).code == 0
    assert served.state() == before

    flags = [
        word for flag in ("--tenant", "--service", "--env") for word in (flag, "shipseal-eval")
    ]
    member = served.identity("service", "admin", "record", "review", flags=flags)
    assert served.ok("eval", *ONE_OF_EACH, who=member)["passed"]


def test_a_service_that_is_down_ends_the_run_and_leaves_no_report(served):
    served.ok("eval", *INVENTORIES, "--out", out := served.folder / "old.json")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        result = served.run("eval", *INVENTORIES, "--reviewer", url, "--out", out)
    assert (result.code, out.exists()) == (5, False)


def test_every_kind_is_planned_or_the_run_is_refused():
    assert set(plan(KINDS, len(KINDS), seed=3)) == set(KINDS)
    with raises_code("invalid", InputError, f"^--cases: .* {len(KINDS)} "):
        plan(KINDS, len(KINDS) - 1, seed=3)


def test_percentiles_are_by_nearest_rank_and_a_limit_of_nan_fails():
    decisions = ("accepted", "refused")
    results = [CaseResult(n, "k", *[decisions[n % 2]] * 2, "", n, 1, 1) for n in range(200, 0, -1)]
    report = score(results, [Threshold("eval.calls_per_case", "max", float("nan"))], seed=1)
    assert [report.metrics[f"eval.latency_ms.p{p}"] for p in (50, 95, 99)] == [100, 190, 198]
    assert not report.passed
