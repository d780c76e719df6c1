"""`check`, `review` and `record` take their files from the project file."""

import contextlib
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import msgspec
import pytest

import shipseal
from shipseal.files.project import ProjectTable
from tests.project.repository import SERVICE
from tests.support import cli
from tests.support.codes import failure_of

LOWER = {"click": "8.1.0", "rich": "14.0.0"}


def outcomes(result):
    return {name: one["outcome"] for name, one in result.json["services"].items()}


def test_the_published_schema_is_current():
    published = Path(__file__).parents[2] / "docs/project.schema.json"
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= msgspec.json.schema(ProjectTable)
    assert json.loads(published.read_text()) == json.loads(json.dumps(schema))


def test_check_judges_every_service_from_any_folder_and_one_alone_is_a_plain_verdict(repo):
    repo.build("web", failed=1)
    every = repo.run("check", "--json", at="services/shop")
    assert (every.code, every.json["outcome"]) == (1, "fail")
    assert outcomes(every) == {"shop": "pass", "web": "fail"}
    one = repo.run("check", "shop", "--json")
    assert (one.code, one.json) == (0, every.json["services"]["shop"])
    assert repo.run("check", "shpo", "--json").json["code"] == "unknown_service"


def test_a_file_above_the_repository_is_not_read(repo):
    (repo.root / "services/shop/.git").mkdir()
    result = repo.run("check", "--json", at="services/shop")
    assert (failure_of(result), "no shipseal.toml" in result.err) == ((2, "invalid"), True)


def test_a_broken_service_hides_no_other_and_the_exit_code_is_the_worst(repo):
    (repo.shop.reports / "junit.xml").unlink()
    result = repo.run("check", "--json")
    assert (result.code, outcomes(result)) == (3, {"shop": "incomplete", "web": "pass"})
    assert result.json["services"]["shop"]["code"] == "no_match"
    repo.build("shop").inventory.write_text("{")
    assert repo.run("check").code == 2
    repo.build("web", failed=1)
    result = repo.run("check", "--json")
    assert (result.code, outcomes(result)) == (1, {"shop": "incomplete", "web": "fail"})


def test_the_summary_is_in_every_format_and_a_rerun_replaces_it(repo, tmp_path):
    names = [f"verdict.{kind}" for kind in ("txt", "md", "html", "xml", "json")]
    flags = [word for name in names for word in ("--report", name)]
    assert repo.run("check", *flags).code == 0
    repo.build("web", failed=1)
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    result = repo.run("check", *flags, env=github | {"GITHUB_OUTPUT": tmp_path / "output"})
    assert result.code == 1
    for file in (*(repo.root / name for name in names), tmp_path / "summary"):
        assert all(word in file.read_text() for word in ("shop", "web", "broken_0")), file
    assert ElementTree.parse(repo.root / "verdict.xml").getroot().get("failures") == "4"
    assert "::error title=web%3A tests (fail)::" in result.err
    assert "passed=false" in (tmp_path / "output").read_text()


def test_what_only_a_review_can_judge_is_listed_and_a_missing_baseline_is_not(repo):
    policy = '[tests]\n[promotion]\nfrom = "staging"\n[approvals]\nrequired = 2\n'
    repo.write("policies/production.toml", policy)
    result = repo.run("check", "shop", "--json")
    assert (result.code, list(result.json["left_to_review"])) == (0, ["promotion", "approvals"])
    assert "Only a review can judge" in repo.run("check").out
    assert repo.run("review", "shop@1.0").code == 1
    repo.write("policies/staging.toml", "[changes]\n")
    assert repo.run("check", "--env", "staging").code == 3


@pytest.mark.parametrize(
    ("head", "shop", "named"),
    [
        ('polcy = "x"', SERVICE, "polcy"),
        ("", SERVICE + 'artifacts = ["x"]', "did you mean 'artifact'"),
        ("", SERVICE.replace('["dist"]', '"dist"'), "expected a list"),
        ("", SERVICE.replace("services.{0}", 'services."a b"'), "a b"),
        ("[", SERVICE, "not valid TOML"),
    ],
)
def test_a_wrong_key_is_an_error_that_leaves_no_earlier_seal(repo, head, shop, named):
    assert repo.run("review", "web@1.0", "--out", "web.seal").code == 0
    repo.project(head, shop)
    for command in (["check"], ["review", "web@1.0", "--out", "web.seal"]):
        result = repo.run(*command, "--json")
        assert (result.code, result.json["code"]) == (2, "invalid_project")
        assert named in result.json["error"]
    assert not (repo.root / "web.seal").exists()


def test_a_file_as_windows_saves_it_is_the_same_file(repo):
    file = repo.root / "shipseal.toml"
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert repo.run("check").code == 0


def test_review_seals_the_services_files_and_recorded_asks_about_the_recorded_ones(repo):
    assert repo.run("record", "shop@1.0").code == 0
    repo.build("shop", failed=1, content="other")
    assert repo.run("review", "shop@1.1").code == 1
    assert repo.run("review", "shop@1.0", "--recorded", "--artifact", repo.shop.dist).code == 2
    assert repo.run("review", "shop@1.0", "--recorded", "--out", "s.seal").code == 0
    repo.run("trust", "export", "--out", "trust.json")
    verify = ("verify", "s.seal", repo.shop.dist, "--trust", "trust.json", "--release", "shop")
    assert repo.run(*verify).code == 1
    repo.build("shop")
    assert repo.run(*verify).code == 0


def test_a_service_that_is_not_listed_takes_neither_files_nor_policy(repo):
    assert repo.run("record", "other@1.0").code == 2
    assert "no policy is set" in repo.run("review", "other@1.0", *repo.shop.flags, "--json").out


def test_a_flag_beats_the_file(repo):
    failing = repo.build("failing", failed=1).reports
    assert repo.run("check", "shop", "--evidence", failing).code == 1
    assert repo.run("review", "shop@1.0", "--evidence", failing).code == 1
    assert repo.run("check", "--evidence", failing).code == 2
    repo.write("strict.toml", "[tests]\nmin_total = 5\n")
    assert repo.run("check", "--policy", "strict.toml").code == 1
    assert repo.run("review", "shop@1.1", "--policy", "strict.toml").code == 1


def test_an_output_may_not_land_among_the_listed_files(repo):
    repo.project(shop=SERVICE.replace("/*.xml", ""))
    assert repo.run("check", "--report", repo.shop.reports / "verdict.xml").code == 2
    assert repo.run("review", "shop@1.0", "--report", repo.shop.dist / "verdict.md").code == 2


def test_a_project_has_one_home_from_any_folder(repo):
    repo.write("policies/production.toml", "[changes]\n")
    unset = {"SHIPSEAL_HOME": None}
    assert repo.run("review", "shop@1.0", env=unset).code == 0
    repo.build("shop", components=LOWER)
    assert repo.run("review", "shop@1.1", env=unset, at="services/shop").code == 1
    below = {"env": unset, "at": "services/shop"}
    assert repo.run("init", "--json", **below).json["home"] == str(repo.root / ".shipseal")
    assert repo.run("store", "backup", "gate.backup", **below).code == 0
    assert repo.run("trust", "export", "--out", "../../.shipseal/keys/new.pem", **below).code == 2
    assert not (repo.root / "services/shop/.shipseal").exists()
    # A project's reviews need no stored policy.
    assert "warning" not in repo.run("doctor", **below).out


def test_previous_is_the_baseline_where_no_gate_keeps_one(repo, tmp_path):
    repo.write("policies/production.toml", "[changes]\n")
    repo.project('trust = "trust.json"', SERVICE + 'previous = "last-{{env}}.seal"')
    key = tmp_path / "signing.pem"
    cli.run("key", "generate", "--out", key, "--trust-out", repo.root / "trust.json")

    def job(home, *args):
        return repo.run(*args, env={"SHIPSEAL_HOME": tmp_path / home, "SHIPSEAL_SIGNING_KEY": key})

    assert job("a", "review", "shop@1.0", "--json").json["code"] == "no_match"
    last = "services/shop/last-production.seal"
    assert job("b", "review", "shop@1.0", "--first-release", "--out", last).code == 0
    assert job("c", "review", "shop@1.1", "--out", last).code == 2
    assert job("c", "check", "shop").code == 0
    repo.build("shop", components=LOWER)
    assert job("c", "check", "shop").code == job("d", "review", "shop@1.1").code == 1
    assert job("e", "check", "shop", "--first-release").code == 2
    repo.build("shop", components={"click": "9.0.0"})
    assert job("b", "review", "shop@1.2").code == 0
    assert job("b", "review", "shop@1.3", "--json").json["baseline"] == "1.2"


def test_a_trust_file_that_is_not_exported_yet_stops_only_what_reads_it(repo):
    repo.project('trust = "trust.json"')
    assert repo.run("policy", "apply", "policies").code == 0
    assert repo.run("review", "shop@1.0").code == 2
    assert repo.run("trust", "export", "--out", "trust.json").code == 0
    assert repo.run("review", "shop@1.0").code == 0


def test_the_python_api_does_the_same(repo):
    repo.build("web", failed=1)
    with contextlib.chdir(repo.root):
        assert "tests" in [rule.name for rule in shipseal.check("shop").rules]
        with pytest.raises(shipseal.NotPassedError) as refused:
            shipseal.check()
        failed = [rule.name for rule in refused.value.verdict.rules if rule.outcome == "fail"]
        assert (failed, refused.value.exit_code) == (["web/tests"], 1)
        sealed = shipseal.review("shop@1.0")
        repo.shop.inventory.unlink()
        assert shipseal.review("shop@1.0", recorded=True).seal == sealed.seal


def advised(result):
    """The reviews that a command's output says to run, each as its arguments."""
    return [
        line.split() for line in re.findall(r"shipseal (review [^`\n]+)", result.out + result.err)
    ]


def test_an_advised_review_seals_the_recorded_build_and_not_the_working_folder(repo):
    repo.write("policies/staging.toml", "[tests]\n")
    repo.write("policies/production.toml", '[tests]\n[promotion]\nfrom = "staging"\n')
    refused = repo.run("review", "shop@1.0")
    repo.build("shop", content="later work")
    for result in (refused, repo.run("deployed", "shop@1.0")):
        (command,) = advised(result)
        assert repo.run(*command).code == 0
    keys = repo.run("trust", "export", "--json").json["keys"]
    (key,) = (each["id"] for each in keys if each["use"] == "seal")
    assert [repo.run(*each).code for each in advised(repo.run("key", "revoke", key))] == [0, 0]
    repo.run("trust", "export", "--out", "trust.json")
    repo.build("shop")
    verify = ("verify", "shop-1.0-production.seal", repo.shop.dist, "--trust", "trust.json")
    assert repo.run(*verify, "--release", "shop").code == 0


def test_check_warns_of_the_policy_that_a_renamed_service_left_behind(repo):
    def warnings(service):
        return repo.run("check", service, "--json").json["warnings"]

    repo.write("policies/production/web.toml", 'extends = "environment"\n')
    repo.write("policies/staging/store.toml", "[tests]\n")
    assert not warnings("shop")
    repo.write("policies/production/store.toml", "[coverage]\n")
    (warning,) = warnings("shop")
    assert "production/store.toml" in warning
    assert not warnings("web")


def test_a_trial_of_a_folder_names_the_environments_that_it_left_out(repo):
    repo.run("review", "shop@1.0")
    repo.write("policies/staging.toml", "[coverage]\n")
    tried = repo.run("policy", "try", "policies")
    assert (tried.code, "production" in tried.out, "staging" in tried.err) == (0, True, True)
