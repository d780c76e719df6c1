"""`check`, `inspect` and `diff`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from shipseal.packages.components import Component
from tests.support.cli import run
from tests.support.codes import failure_of
from tests.support.sealing import Sealer, manifest_of

CHECK = ("check", "--inventory", "new.json", "--evidence", "reports", "--policy", "policy.toml")
REPORTS = [f"verdict.{extension}" for extension in ("txt", "md", "html", "xml", "json")]
HEAVY = {"a2a", "alembic", "google", "httpx2", "mcp", "rich", "sqlalchemy", "starlette", "uvicorn"}


def write_bom(path, *components):
    listed = [
        {
            "type": "library",
            "name": name,
            "version": version,
            "purl": f"pkg:npm/{name}@{version}",
            "licenses": [{"license": {"id": license_id}}],
        }
        for name, version, license_id in map(str.split, components)
    ]
    bom = {"bomFormat": "CycloneDX", "specVersion": "1.6", "components": listed}
    Path(path).write_text(json.dumps(bom))


def write_tests(*bodies):
    cases = "".join(f'<testcase name="t{n}">{body}</testcase>' for n, body in enumerate(bodies))
    Path("reports/junit.xml").write_text(f"<testsuite>{cases}</testsuite>")


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("reports").mkdir()
    Path("policy.toml").write_text("[tests]\n")
    write_bom("old.json", "up 1.9.0 MIT", "down 2.0.0 MIT", "gone 1.0.0 MIT", "same 1.0.0 MIT")
    write_bom("new.json", "up 1.10.0 MIT", "down 1.0.0 MIT", "came 1.0.0 MIT", "same 1.0.0 ISC")
    write_tests("")


@pytest.mark.parametrize(
    ("cases", "code", "outcome"),
    [([""], 0, "pass"), (["<failure/>"], 1, "fail"), ([], 3, "incomplete")],
)
def test_check_exits_by_its_outcome_and_keeps_no_state(cases, code, outcome):
    write_tests(*cases)
    before = files()
    text, document = run(*CHECK), run(*CHECK, "--json")
    assert (text.code, document.code, document.json["outcome"]) == (code, code, outcome)
    assert text.out.startswith(f"{outcome.upper()}  new.json against policy.toml\n")
    assert files() == before


def test_check_writes_each_report():
    result = run(*CHECK, "--json", *(f"--report=out/{name}" for name in REPORTS))
    assert {path.name for path in Path("out").iterdir()} == set(REPORTS)
    assert Path("out/verdict.json").read_text() == result.out
    assert Path("out/verdict.txt").read_text() == run(*CHECK).out


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ((*CHECK, "--inventory", "absent.json"), "file_access", "absent.json"),
        ((*CHECK, "--evidence", "absent"), "file_access", "absent"),
        ((*CHECK, "--previous", "policy.toml"), "unknown_format", "policy.toml"),
        (
            ("check", "--inventory", "new.json", "--policy", "old.json"),
            "invalid_policy",
            "old.json",
        ),
        ((*CHECK, "--policy", "old.json"), "usage", "--policy"),
        ((*CHECK, "--release", "a b"), "invalid_name", "service"),
        ((*CHECK, "--report", "verdict.pdf"), "invalid", "verdict.pdf: its extension"),
        ((*CHECK, "--report", "new.json"), "invalid", "inputs"),
        ((*CHECK, "--report", "reports/junit.xml"), "invalid", "inputs"),
        ((*CHECK, "--report", "old.json/verdict.md"), "invalid", "old.json/verdict.md"),
        (("check", "--inventory", "new.json"), "no_policy", "--policy"),
        (("check", "--policy", "policy.toml"), "invalid", "no inventory"),
    ],
)
def test_a_failed_run_leaves_no_report_and_touches_nothing_else(arguments, code, cause):
    before = files()
    run(*CHECK, "--report", "verdict.md")
    assert Path("verdict.md").exists()
    result = run(*arguments, "--report", "verdict.md", "--json")
    assert failure_of(result) == (2, code) and cause in result.json["error"], result.err
    assert files() == before


@pytest.mark.parametrize(
    ("release", "code"), [([], 1), (["--release=shop@1"], 0), (["--release=blog"], 1)]
)
def test_a_waiver_for_one_service_needs_its_name(release, code):
    Path("policy.toml").write_text(
        '[components]\ndeny = ["pkg:npm/came"]\n[[waivers]]\nid = "pkg:npm/came"\n'
        'rule = "components"\n'
        'service = "shop"\nreason = "On its way out."\nowner = "web-team"\nexpires = 2099-01-01\n'
    )
    result = run(*CHECK, *release)
    assert (result.code, "On its way out." in result.out) == (code, code == 0), result.out


def test_check_shows_the_changes_since_the_previous_release():
    Path("policy.toml").write_text("[changes]\nallow_downgrades = false\n")
    result = run(*CHECK, "--previous", "old.json")
    assert result.code == 1 and "Downgraded (1)\n  down 2.0.0 → 1.0.0\n" in result.out


def test_diff():
    assert run("diff", "old.json", "new.json").out == (
        "Added (1)\n  came 1.0.0\n\n"
        "Removed (1)\n  gone 1.0.0\n\n"
        "Upgraded (1)\n  up 1.9.0 → 1.10.0\n\n"
        "Downgraded (1)\n  down 2.0.0 → 1.0.0\n\n"
        "Relicensed (1)\n  same MIT → ISC\n"
    )
    result = run("diff", "old.json", "new.json", "--json")
    assert (result.code, [each["name"] for each in result.json["upgraded"]]) == (0, ["up"])


def test_a_seal_stands_for_its_release():
    down = Component("down", "2.0.0", "pkg:npm/down@2.0.0")
    seal = Sealer().seal(manifest_of(components=(down,)))
    Path("old.seal").write_bytes(seal)
    Path("cut.seal").write_bytes(seal[:-30])
    Path("policy.toml").write_text("[changes]\nallow_downgrades = false\n")
    assert run("diff", "old.seal", "new.json", "--json").json["downgraded"][0]["old"] == "2.0.0"
    assert run(*CHECK, "--previous", "old.seal").code == 1
    damaged = run(*CHECK, "--previous", "cut.seal")
    assert damaged.code == 2 and damaged.err.startswith("error: cut.seal: ")


def test_diff_prefers_a_file_to_a_stored_release():
    Path("shop@1.0").write_bytes(Path("new.json").read_bytes())
    assert run("diff", "shop@1.0", "new.json").out == "No component differs.\n"


def test_inspect_caps_its_table_but_not_its_document():
    write_bom("many.json", *(f"p{n:02} 1.0.0 MIT" for n in range(25)))
    text = run("inspect", "many.json").out
    assert "pkg:npm/p19@1.0.0" in text and "p20" not in text and "and 5 more" in text
    assert len(run("inspect", "many.json", "--json").json["items"]) == 25


def test_inspect_gives_every_item_a_version():
    bom = {"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [{"name": "bare"}]}
    Path("bare.json").write_text(json.dumps(bom))
    assert run("inspect", "bare.json", "--json").json["items"] == [{"name": "bare", "version": ""}]


@pytest.mark.parametrize(
    "arguments",
    [
        ("--help",),
        (*CHECK, "--previous=old.json", "--report=verdict.html"),
        ("inspect", "reports/junit.xml"),
        ("diff", "old.json", "new.json"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_no_sdk_database_or_web_framework_is_imported(arguments):
    script = (
        "import sys; from shipseal.cli.main import run; code = run(sys.argv[1:]); "
        "print(*sys.modules, file=sys.stderr); sys.exit(code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    )
    imported = set(done.stderr.split())
    assert "click" in imported and not imported & HEAVY
