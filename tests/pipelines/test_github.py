"""What shipseal tells GitHub."""

from urllib.parse import unquote

import pytest

from tests.pipelines.platforms import ACTION
from tests.support import cli
from tests.support.builds import APPROVAL_POLICY, write_build


@pytest.fixture
def env(tmp_path):
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_SHA": "9fceb02d0ae598e95dc970b74767f19372d61af8",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_OUTPUT": tmp_path / "output",
    }


def read_outputs(path):
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


@pytest.fixture
def check(tmp_path, env):
    def run(policy="[tests]\n", report=None, **settings):
        build = write_build(tmp_path)
        (tmp_path / "policy.toml").write_text(policy)
        if report:
            (build.reports / "junit.xml").write_text(report)
        flags = (*build.flags[:4], "--policy", "policy.toml", "--json")
        return cli.run("check", *flags, cwd=tmp_path, env=env | settings)

    return run


def commands(result):
    return [line for line in (result.err + result.out).splitlines() if line.strip()[:2] == "::"]


def test_a_pass_has_a_summary_and_outputs_and_no_annotation(check, env):
    result = check()
    assert (result.json["outcome"], commands(result)) == ("pass", [])
    assert "Pass" in env["GITHUB_STEP_SUMMARY"].read_text()
    outputs = read_outputs(env["GITHUB_OUTPUT"])
    assert outputs.keys() == ACTION["outputs"].keys()
    assert (outputs["passed"], outputs["state"]) == ("true", "pass")


def test_each_unmet_rule_is_one_annotation_whatever_the_report_says(check, env):
    name = "a&#10;::add-mask::b 100%0A ##[error]c"
    result = check(
        '[tests]\n[coverage]\nmin_lines = 80\n[metrics."a,b::c"]\nmax = 1\nmode = "warn"\n',
        f'<testsuite><testcase name="{name}"><failure/></testcase></testsuite>',
    )
    failed, incomplete, warned = commands(result)
    assert failed.startswith("::error title=tests (fail)::")
    assert "100%250A" in failed and "##[" not in failed
    assert incomplete.startswith("::error title=coverage (incomplete)::")
    assert warned.startswith("::warning title=") and "a%2Cb%3A%3Ac" in warned.split("::")[1]
    assert (result.json["outcome"], read_outputs(env["GITHUB_OUTPUT"])["passed"]) == (
        "fail",
        "false",
    )


@pytest.mark.parametrize("letter", ["x", "%", "\N{PACKAGE}"])
def test_a_long_annotation_keeps_its_remedy(check, letter):
    cases = "".join(f'<testcase name="{n}{letter * 900}"><failure/></testcase>' for n in range(10))
    result = check(report=f"<testsuite>{cases}</testsuite>")
    (annotation,) = commands(result)
    message = unquote(annotation.split("::", 2)[2])
    assert 4_000 < len(message.encode("utf-16-le")) // 2 <= 4_096
    assert message.endswith(f"…\n{result.json['rules'][0]['remedy']}")


def test_an_error_takes_back_an_earlier_pass_of_the_same_step(check, env):
    check()
    (annotation,) = commands(check("[tets]\n"))
    assert "tets" in annotation
    outputs = read_outputs(env["GITHUB_OUTPUT"])
    assert (outputs["passed"], outputs["state"]) == ("false", "error")


def test_files_that_cannot_be_written_change_no_verdict(check, tmp_path):
    result = check(GITHUB_STEP_SUMMARY=tmp_path / "absent/summary")
    assert (result.code, "GITHUB_STEP_SUMMARY" in result.err) == (0, True)


def test_elsewhere_nothing_is_written(check, env):
    assert commands(check("[coverage]\nmin_lines = 80\n", GITHUB_ACTIONS=None)) == []
    assert not env["GITHUB_OUTPUT"].exists()


def test_a_review_that_waits_for_a_person_has_not_passed(served, env):
    release, flags = f"{served.service(APPROVAL_POLICY)}@1.0", served.build().flags
    wait = ("--wait", "--timeout", "3", "--source", "given", "--json")
    result = served.run("review", release, *flags, *wait, env=env)
    page = f"{served.reviewer}/ui/reviews/{result.json['id']}"
    assert (result.code, result.json["recordings"][0]["source"]) == (4, "given")
    assert read_outputs(env["GITHUB_OUTPUT"]) == {
        "passed": "false",
        "state": "needs_approval",
        "seal": "",
        "review-id": result.json["id"],
        "manifest-sha256": result.json["manifest_sha256"],
        "approval-url": page,
    }
    assert commands(result)[-1].startswith("::error title=Waiting for approval")
    assert all(line.endswith(page) for line in commands(result))
