"""`shipseal recheck` and the schedule, through an embedded gate and a served one."""

import json

import pytest

import shipseal
from tests.support import deployment
from tests.support.evidence import junit, trivy
from tests.support.osv import affected, catalog, record, span, zipped
from tests.support.servers import serving
from tests.support.waiting import eventually

CVE = "CVE-2031-0001"


def about(package, fixed, **fields):
    entry = affected(package, span("introduced 0", f"fixed {fixed}"), ecosystem="PyPI")
    return record(f"PYSEC-{package}", entry, **fields)


def ship(gate):
    """Seal and deploy a new service that has click 8.2.0, and then have its policy judge scans."""
    service = gate.service()
    gate.ok("review", f"{service}@1", *gate.build().flags)
    gate.set_policy(service, "[tests]\n[vulnerabilities]\n")
    gate.ok("deployed", f"{service}@1")
    return service


def test_the_command_judges_what_runs(anywhere):
    gate, service = anywhere, ship(anywhere)
    files = {
        "hit.json": about("Click", "8.2.1", aliases=[CVE], severity="LOW"),
        "clean.json": about("click", "8.2.0") | {"id": "OLD-1"},
        "npm.json": record(),
        "kev.json": catalog(CVE),
        "bad.json": record(modified="never"),
        "scan.json": trivy("CVE-2031-0002", "rich", "14.0.0", "pip", Severity="HIGH"),
    }
    for name, content in files.items():
        (gate.folder / name).write_text(json.dumps(content))
    (gate.folder / "junit.xml").write_text(junit('<testcase name="a"/>'))
    (gate.folder / "empty.json").write_text("")

    def run(words):
        return gate.run("recheck", *words.split())

    before = gate.state()
    for words in (
        "",
        "--advisories hit.json --advisories bad.json",
        "--advisories kev.json",
        "--evidence scan.json",
        f"{service}@1 --evidence junit.xml",
        f"{service}@2 --advisories hit.json",
    ):
        assert run(words).code == 2, words
    assert gate.state() == before

    clean = run("--advisories clean.json")
    assert (clean.code, "1 PyPI record about only click" in clean.out) == (0, True)
    assert run("--advisories npm.json").code == run(f"{service}@1 --evidence empty.json").code == 3
    assert run("--advisories hit.json").code == 0
    failed = run("--advisories hit.json --kev kev.json --json")
    (release,) = failed.json["releases"]
    (hit,) = release["vulnerabilities"]
    assert (failed.code, release["release"], release["outcome"]) == (1, f"{service}@1", "fail")
    fields = ("id", "package", "version", "known_exploited", "fixed_in")
    assert [hit[name] for name in fields] == ["PYSEC-Click", "click", "8.2.0", True, ["8.2.1"]]
    scanned = run(f"{service}@1 --evidence scan.json")
    assert (scanned.code, "CVE-2031-0002" in scanned.out, CVE in scanned.out) == (1, True, True)
    assert gate.ok("find", CVE)["found"] == 1
    assert gate.run("log", "verify").code == 0


def test_a_release_without_its_development_packages_is_rechecked_as_it_is_reviewed(embedded):
    gate, service = embedded, embedded.service("[vulnerabilities]\n")
    packages = {
        "node_modules/quill": {"version": "1.0.0"},
        "node_modules/tool": {"version": "1.0.0", "dev": True},
    }
    files = {
        "package-lock.json": {"lockfileVersion": 3, "packages": packages},
        "mild.json": trivy(CVE, Severity="LOW"),
        "tool.json": trivy(CVE, "tool", Severity="HIGH"),
    }
    for name, content in files.items():
        (gate.folder / name).write_text(json.dumps(content))
    build = "--inventory", "package-lock.json", "--omit-dev", "--artifact", "mild.json"
    gate.ok("review", f"{service}@1", *build, "--evidence", "mild.json")
    # The scan may have found it in what ships, whatever the lock file says.
    assert gate.run("review", f"{service}@2", *build, "--evidence", "tool.json").code == 1
    assert gate.run("recheck", f"{service}@1", "--evidence", "tool.json").code == 1
    gate.ok("show", f"{service}@1", "--sbom-out", "sboms")
    shipped = json.loads((gate.folder / "sboms" / "manifest.cdx.json").read_bytes())
    assert [each["name"] for each in shipped["components"]] == ["quill"]


def test_the_python_call_returns_only_on_a_pass(embedded, monkeypatch):
    for name, value in embedded.settings().items():
        monkeypatch.setenv(name, str(value or ""))
    path = embedded.folder / "all.zip"

    def refusal():
        with pytest.raises(shipseal.RecheckError) as raised:
            shipseal.recheck(advisories=path)
        return raised.value.exit_code, raised.value.rechecked.outcome

    path.write_bytes(zipped(about("click", "8.2.0")))
    assert refusal() == (3, "incomplete")
    service = ship(embedded)
    assert [one.release for one in shipseal.recheck(advisories=path).releases] == [f"{service}@1"]
    path.write_bytes(zipped(about("click", "8.2.1")))
    assert refusal() == (1, "fail")


def test_a_served_reviewer_rechecks_by_itself_and_tells_its_webhook(tmp_path, monkeypatch):
    bodies = []

    async def receiver(scope, receive, send):
        if scope["type"] == "http":
            bodies.append(json.loads((await receive())["body"]))
            await send({"type": "http.response.start", "status": 204})
            await send({"type": "http.response.body"})

    (tmp_path / "all.zip").write_bytes(zipped(about("click", "8.2.1")))
    monkeypatch.setenv("SHIPSEAL_ADVISORIES", str(tmp_path / "all.zip"))
    monkeypatch.setenv("SHIPSEAL_RECHECK_SECONDS", "1")
    with serving(lambda _: receiver) as url, deployment.served(tmp_path) as gate:
        gate.ok("webhook", "add", url)
        service = ship(gate)
        (body,) = eventually(lambda: [one for one in bodies if one["type"] == "release.affected"])
    assert (body["data"]["service"], body["data"]["fixed_in"]) == (service, ["8.2.1"])
    assert body["data"]["url"] == f"{gate.reviewer}/ui/advisories"
