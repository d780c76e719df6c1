"""What a build's files are about, and where they were made, from the command line to the seal."""

import json
import subprocess
import sys
import zipfile

import pytest

import shipseal
from shipseal.model.checkouts import with_relative_paths
from shipseal.model.facts import Facts, Finding
from tests.support import cli
from tests.support.judging import earlier, judge, waiver

HEAD, PARENT = "1f" * 20, "2e" * 20
FILES = ("--inventory", "items.json", "--evidence", "reports")


def checkout(folder, source="import os\n"):
    """A repository in which Ruff has found an unused import."""
    for name in (".git", "src", "reports"):
        (folder / name).mkdir(parents=True)
    (folder / "src" / "app.py").write_text(source)
    (folder / "items.json").write_text('{"items": [{"name": "quill", "version": "1.0"}]}')
    report = ("--output-format", "sarif", "--output-file", "reports/ruff.sarif")
    command = (sys.executable, "-m", "ruff", "check", "--isolated", "--exit-zero", "--no-cache")
    subprocess.run([*command, *report], cwd=folder, check=True)
    return folder


def review(gate, folder, release, *flags):
    return cli.run("review", release, *FILES, "--json", *flags, cwd=folder, env=gate.settings())


@pytest.mark.parametrize("moved", [False, True])
def test_a_waivers_path_starts_at_the_repositorys_root(tmp_path, moved):
    folder = checkout(tmp_path / "job-1")
    folder = folder.rename(tmp_path / "job-2") if moved else folder
    for path, code in (("src/app.py", 0), ("job-1", 1), ("app.py", 1)):
        (folder / "policy.toml").write_text(f"[findings]{waiver('F401', path=path)}")
        assert cli.run("check", *FILES, "--policy", "policy.toml", cwd=folder).code == code


def test_only_new_holds_between_two_checkouts(served, tmp_path):
    service = served.service("[findings]\nmode = 'warn'")
    assert review(served, checkout(tmp_path / "a"), f"{service}@1").code == 0
    served.set_policy(service, "[findings]\nonly_new = true")
    assert review(served, checkout(tmp_path / "b"), f"{service}@2").code == 0
    worse = review(served, checkout(tmp_path / "c", "import os\nimport re\n"), f"{service}@3")
    (item,) = worse.json["rules"][0]["items"]
    assert item.startswith("error F401 src/app.py:2")


def test_a_baseline_with_absolute_paths_still_holds_what_it_held():
    baseline = earlier(findings=(Finding("F401", "error", "/old/job/src/app.py"),))
    for path, outcome in (("src/app.py", "pass"), ("lib/app.py", "fail")):
        found = (Finding("F401", "error", path),)
        assert (
            judge("[findings]\nonly_new = true", None, baseline, findings=found).outcome == outcome
        )


@pytest.mark.parametrize(
    ("path", "relative"),
    [
        ("/home/runner/work/shop/shop/src/a.py", "src/a.py"),
        ("D:/a/shop/shop/src/a.py", "src/a.py"),
        ("/builds/team/shop/src/a.py", "src/a.py"),
        ("/builds/team/shop-2/src/a.py", "/builds/team/shop-2/src/a.py"),
    ],
)
def test_a_checkouts_folder_is_cut_and_no_other(path, relative):
    facts = with_relative_paths(
        Facts(findings=(Finding("R", "note", path),)), ["/builds/team/shop"]
    )
    assert facts.findings[0].path == relative


def test_a_report_of_another_commit_is_incomplete_every_way(served, tmp_path, monkeypatch):
    folder = checkout(tmp_path / "job", "")
    report = json.loads((folder / "reports/ruff.sarif").read_text())
    made_at = {"repositoryUri": "https://git.example.org/shop", "revisionId": HEAD}
    report["runs"][0]["versionControlProvenance"] = [made_at]
    (folder / "reports/ruff.sarif").write_text(json.dumps(report))
    (folder / "reports/build.log").write_text("Build finished.\n")
    (folder / "policy.toml").write_text("[findings]")
    service = served.service("[findings]")
    monkeypatch.chdir(folder)

    checked = cli.run("check", *FILES, "--policy", "policy.toml", "--source", PARENT)
    assert (checked.code, f"about commit {HEAD[:12]}" in checked.out) == (3, True)
    with pytest.raises(shipseal.NotPassedError, match=r"evidence: .*commit"):
        shipseal.check(
            inventory="items.json", evidence="reports", policy="policy.toml", source=PARENT
        )
    assert review(served, folder, f"{service}@1", "--source", PARENT).code == 3

    sealed = review(served, folder, f"{service}@1", "--source", HEAD).json
    assert [name.split()[0] for name in sealed["passed_over"]] == ["build.log"]
    with zipfile.ZipFile(sealed["seal"]) as seal:
        assert json.loads(seal.read("facts.json"))["reports"][0]["subject"] == {"commits": [HEAD]}
        assert json.loads(seal.read("circumstances.json"))["commits"] == [HEAD]
