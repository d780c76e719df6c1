"""What each released version stored still opens, whole."""

import shutil
from pathlib import Path

import pytest

from tests.support import cli, osv
from tests.support.fake_registry import fake_registry

STORED = Path(__file__).parent / "stored"
FILES = ("--inventory", "files/items.json", "--evidence", "files/reports")


SETS = sorted(folder.name for folder in STORED.iterdir())
#: 0.1.0 had no registries, deployments or audits.
with_images = pytest.mark.parametrize("kept", SETS[1:])


@pytest.fixture(params=SETS)
def kept(request):
    return request.param


@pytest.fixture
def run(kept, tmp_path):
    folder = shutil.copytree(STORED / kept, tmp_path / "copy")

    def run(*args, **env):
        return cli.run(*args, cwd=folder, env={"SHIPSEAL_HOME": folder / "home"} | env)

    run.folder = folder
    return run


def verify(run, seal, trust="trust.json"):
    return run("verify", seal, "files/dist", "--trust", trust, "--release", "shop", "--replay")


def test_its_seals_verify_and_replay_with_its_trust_file(run):
    assert [verify(run, f"shop-{version}.seal").err for version in ("1.0", "1.1")] == ["", ""]


def test_its_policy_judges_against_its_seal(run):
    assert run("check", *FILES, "--policy", "policy.toml", "--previous", "shop-1.0.seal").code == 0


def test_its_log_export_verifies(run):
    assert run("log", "verify", "log.jsonl", "--trust", "trust.json").code == 0


def goes_on(run, **env):
    listed = run("list", "--service", "shop", "--json", **env).json["reviews"]
    states = {"1.0": "sealed", "1.1": "sealed", "1.2": "revoked", "1.3": "refused"}
    assert {r["version"]: r["state"] for r in listed} == states | {"2.0": "needs_approval"}
    assert run("show", "shop@1.2", "--json", **env).json["revoked"]
    assert len(run("webhook", "list", "--json", **env).json["webhooks"]) == 1
    assert run("show", "shop@1.0", "--out", "again.seal", **env).code == 0
    assert (run.folder / "again.seal").read_bytes() == (run.folder / "shop-1.0.seal").read_bytes()

    entry = osv.affected("click", osv.span("introduced 0"), ecosystem="PyPI")
    (run.folder / "all.zip").write_bytes(osv.zipped(osv.record("MAL-2031-1", entry)))
    assert run("recheck", "shop@1.1", "--advisories", "all.zip", "--dry-run", **env).code == 1

    approval = ("approve", "shop@2.0", "--digest", listed[0]["digest"], "--json")
    assert run(*approval, SHIPSEAL_KEY="approver.pem", **env).json["state"] == "sealed"
    review = run("review", "shop@1.4", *FILES, "--artifact", "files/dist", "--json", **env).json
    assert (review["state"], review["baseline"]) == ("sealed", "1.1")
    assert verify(run, review["seal"]).code == 0
    assert run("log", "verify", "--since", "log.jsonl", "--since", "shop-1.0.seal", **env).code == 0


def test_work_goes_on_in_its_home(run):
    goes_on(run)


def test_work_goes_on_from_its_backup(run, new_store):
    (run.folder / "home" / "shipseal.db").unlink()
    store = {"SHIPSEAL_DATABASE_URL": new_store()}
    assert run("store", "restore", "gate.backup", **store).code == 0
    goes_on(run, **store)


@with_images
def test_its_attached_seal_verifies_and_replays_its_provenance(run):
    digest = (run.folder / "image.txt").read_text().partition("@")[2]
    with fake_registry() as registry:
        for file in run.folder.glob("registry/*/*"):
            getattr(registry, file.parent.name)["web", f"sha256:{file.name}"] = file.read_bytes()
        flags = ("--trust", "trust.json", "--release", "web@1", "--replay")
        assert run("verify", "--image", f"{registry.host}/web@{digest}", *flags).code == 0


@with_images
def test_its_audit_verifies_and_its_inventory_comes_back(run):
    assert run("audit", "verify", "audit", "--trust", "trust.json").code == 0
    assert run("show", "shop-1.0.seal", "--trust", "trust.json", "--sbom-out", "sboms").code == 0
    given = (run.folder / "files" / "items.json").read_bytes()
    assert given in [file.read_bytes() for file in (run.folder / "sboms").iterdir()]


@with_images
def test_its_backup_knows_what_runs_and_what_an_advisory_hit(run, new_store):
    (run.folder / "home" / "shipseal.db").unlink()
    store = {"SHIPSEAL_DATABASE_URL": new_store()}
    assert run("store", "restore", "gate.backup", **store).code == 0
    now = run("running", "--json", **store).json
    running = [(each["service"], each["version"]) for each in now["running"]]
    assert (running, len(now["unsealed"])) == ([("shop", "1.0"), ("web", "1")], 1)
    assert run("find", "PYSEC-2031-7", "--running", "--json", **store).json["found"] == 2


@with_images
def test_its_home_knows_the_platforms_of_a_sealed_index(run):
    found = run("find", (run.folder / "platform.txt").read_text(), "--json").json["releases"]
    assert [(each["service"], each["version"]) for each in found] == [("api", "1")]
