"""A gate whose sealing key is in Vault, from its set-up through rotations to a restore."""

import json
import shutil
import subprocess
import zipfile

import pytest

from tests.signers.operator import Operator
from tests.support import deployment, osv
from tests.support.programs import program

pytestmark = pytest.mark.usefixtures("relay")


def test_a_new_home_seals_in_vault_and_cosign_verifies_it(operator, vault, monkeypatch):
    uri = vault.new_key()
    monkeypatch.setenv("VAULT_TOKEN", vault.token_for(uri))
    made = operator.ok("init", "--signer", uri)
    vault.rotate(uri)
    assert operator.ok("init", "--signer", uri) == made
    operator.seal("1")
    assert operator.verify("1", operator.trust("trust.json")) == 0
    assert not operator.private_keys()
    assert made["signer"] in operator.run("doctor").out.replace("\n", "")
    operator.ok("log", "verify")
    operator.ok("trust", "export", "--pem", "--out", "key.pub")
    zipfile.ZipFile(operator.folder / "1.seal").extractall(operator.folder / "seal")
    command = "verify-blob-attestation --key key.pub --insecure-ignore-tlog --bundle "
    command += "seal/attestation.sigstore.json --type https://slsa.dev/verification_summary/v1"
    artifact = next((operator.folder / "build" / "dist").iterdir())
    subprocess.run([program("cosign"), *command.split(), artifact], cwd=operator.folder, check=True)


def test_a_set_up_that_the_signer_cut_short_never_falls_back_to_a_file(operator, vault, relay):
    # Two lookups and two trials pass, so the home is made, and its first entry is not signed.
    relay.passes = 4
    assert operator.refusal("init", "--signer", vault.new_key()) == (5, "signer_unavailable")
    assert operator.home.offered_key_ids()
    assert operator.refusal("list") == (5, "signer_unavailable")
    relay.passes = float("inf")
    assert operator.ok("init")["signer"]
    assert not operator.private_keys()


def test_a_key_begins_no_second_history(tmp_path, vault):
    first, second, uri = Operator(tmp_path / "a"), Operator(tmp_path / "b"), vault.new_key()
    first.ok("init", "--signer", uri)
    assert second.refusal("init", "--signer", uri) == (1, "key_reused")
    assert not second.home.path.exists()
    assert first.refusal("init", "--signer", vault.new_key()) == (2, "signer_differs")
    # Another machine cannot know. What it seals is of another log, which the first does not trust.
    second.ok("init", "--signer", uri, env={"XDG_STATE_HOME": tmp_path / "elsewhere"})
    second.seal("1")
    assert second.verify("1", second.trust("trust.json")) == 0
    assert second.verify("1", first.trust("trust.json")) == 1
    first.home.database.unlink()
    first.home.log_mark.path.unlink()
    assert first.refusal("init", "--signer", uri) == (2, "store_missing")


def test_every_seal_stays_good_from_a_file_through_vault_and_back(operator, vault, tmp_path):
    operator.seal("1")
    oldest, on_disk, uri = operator.trust("oldest.json"), operator.private_keys(), vault.new_key()
    kept = shutil.copy(operator.home.key_path(*on_disk), tmp_path)
    operator.ok("key", "rotate", "--signer", uri)
    # The retired key could still sign a seal that is dated in its period.
    assert not operator.private_keys()
    assert "backdated" not in operator.run("doctor").out
    shutil.copy(kept, operator.home.keys)
    assert "backdated" in operator.run("doctor").out
    operator.seal("2")
    keys = operator.sealing_keys()
    elsewhere = {"XDG_STATE_HOME": tmp_path / "elsewhere"}
    assert operator.refusal("key", "rotate") == (1, "signer_required")
    assert operator.refusal("key", "revoke", keys[-1]) == (1, "signer_required")
    assert operator.refusal("key", "rotate", "--signer", uri, env=elsewhere) == (1, "key_reused")
    assert "this gate" in operator.run("key", "rotate", "--signer", uri).err
    assert (operator.sealing_keys(), operator.private_keys()) == (keys, on_disk)
    operator.ok("key", "rotate", "--use", "card")
    vault.rotate(uri)
    assert operator.ok("key", "rotate", "--signer", uri)["signer"].endswith("version=2")
    operator.seal("3")
    last = operator.ok("key", "rotate", "--signer", "file")["id"]
    assert operator.private_keys() == {last}
    vault.destroy(uri)
    operator.ok("key", "rotate")
    operator.seal("4")
    for trust in (oldest, operator.trust("newest.json")):
        assert [operator.verify(version, trust) for version in "1234"] == [0] * 4
    operator.ok("log", "verify")


def test_a_key_that_is_lost_for_good_is_replaced_and_revoked(operator, vault):
    operator.ok("init", "--signer", lost := vault.new_key())
    operator.seal("1")
    operator.seal("2")
    vault.destroy(lost)
    revocation = "revoke", "shop@1", "--reason", "It is broken."
    rotation = "key", "rotate", "--signer", vault.new_key()
    assert operator.refusal(*revocation) == (5, "signer_unavailable")
    assert operator.refusal(*rotation) == (5, "signer_unavailable")
    assert operator.run("doctor").code != 0
    second = operator.ok(*rotation, "--old-key-lost")["id"]
    operator.ok(*revocation)
    operator.seal("3")
    trust = operator.trust("trust.json")
    assert [operator.verify(version, trust) for version in "123"] == [1, 0, 0]
    vault.destroy(rotation[-1])
    operator.ok("key", "revoke", second, "--signer", vault.new_key())
    assert [operator.verify(version, operator.trust("trust.json")) for version in "23"] == [0, 1]
    assert not operator.private_keys()


@pytest.mark.parametrize("keys_are", ["current", "as old"])
def test_an_older_backup_is_recovered_onto_the_key_in_vault(tmp_path, vault, keys_are):
    old, new = Operator(tmp_path / "a"), Operator(tmp_path / "b")
    old.ok("init", "--signer", vault.new_key())
    old.ok("store", "backup", backup := tmp_path / "gate.backup")
    shutil.copytree(old.home.keys, new.home.keys)
    current = old.ok("key", "rotate", "--signer", uri := vault.new_key())["id"]
    trust = old.trust("trust.json")
    if keys_are == "current":
        shutil.copytree(old.home.keys, new.home.keys, dirs_exist_ok=True)
    new.ok("store", "restore", backup)
    if keys_are == "current":
        assert new.refusal("store", "recover", "--accept-loss") == (1, "signer_required")
        new.ok("store", "recover", trust)
    else:
        assert new.refusal("store", "recover", trust) == (1, "signer_required")
        new.ok("store", "recover", trust, "--signer", uri)
    assert new.sealing_keys()[-1] == current
    new.seal("1")
    assert new.verify("1", trust) == 0
    assert not new.private_keys()


@pytest.mark.parametrize("has_trust_file", [True, False])
def test_a_backup_from_before_the_move_needs_no_deleted_key(operator, vault, has_trust_file):
    operator.seal("1")
    operator.ok("store", "backup", "gate.backup")
    operator.ok("key", "rotate", "--signer", vault.new_key())
    trust = operator.trust("trust.json")
    for file in operator.home.path.glob("shipseal.db*"):
        file.unlink()
    operator.ok("store", "restore", "gate.backup")
    given = [trust] if has_trust_file else ["--accept-loss", "--signer", vault.new_key()]
    operator.ok("store", "recover", *given)
    operator.seal("2")
    assert [operator.verify(version, operator.trust("new.json")) for version in "12"] == [0, 0]


def test_revoking_a_key_file_for_a_signer_leaves_no_sealing_key_on_the_disk(operator, vault):
    leaked = operator.ok("key", "rotate")["id"]
    operator.ok("key", "revoke", leaked, "--signer", vault.new_key())
    assert not operator.private_keys()


def test_a_recheck_tells_of_a_new_hit_while_the_signer_is_down(operator, vault, relay):
    operator.ok("init", "--signer", vault.new_key())
    operator.seal("1")
    hit = osv.affected("click", osv.span("introduced 0"), ecosystem="PyPI")
    (operator.folder / "osv.json").write_text(json.dumps(osv.record("MAL-2031-1", hit)))

    def recheck():
        result = operator.run("recheck", "shop@1", "--advisories", "osv.json", "--json")
        return result.code, result.json["signer_down"], result.json["releases"][0]["recorded"]

    relay.passes = 0
    assert recheck() == (1, True, False)
    relay.passes = float("inf")
    assert recheck() == (1, False, True)


def test_a_store_moves_to_postgresql_while_the_signer_is_down(tmp_path, vault, relay, postgres):
    operator = Operator(tmp_path)
    operator.ok("init", "--signer", vault.new_key())
    trust, operator.database_url = operator.trust("trust.json"), postgres.new_database()
    relay.passes = 0
    operator.ok("store", "move")
    relay.passes = float("inf")
    operator.seal("1")
    assert operator.verify("1", trust) == 0


def test_a_job_with_no_home_seals_by_the_uri_in_its_variable(tmp_path, vault, relay):
    job, uri = Operator(tmp_path / "job"), vault.new_key()
    generate = "key", "generate", "--signer", uri, "--trust-out", "trust.json"
    assert job.ok(*generate)["signer"].endswith("version=1")
    assert job.refusal(*generate) == (2, "key_reused")
    env = {"SHIPSEAL_SIGNING_KEY": uri, "SHIPSEAL_TRUST": "trust.json"}
    job.seal("1", env=env)
    vault.rotate(uri)
    job.seal("2", env=env)
    assert [job.verify(version, "trust.json") for version in "12"] == [0, 0]
    assert job.refusal("key", "rotate") == (1, "signer_required")
    asked = len(relay.seen)
    assert len(job.ok("list", env=env)["reviews"]) == 2
    assert len(relay.seen) == asked
    assert not job.private_keys()


def test_a_reviewer_takes_a_signer_only_from_its_own_home(tmp_path, vault, relay):
    with deployment.served(tmp_path) as gate:
        uri, trust, before = vault.new_key(), gate.trust_file(), gate.state()
        leftover = gate.home.new_key().public.id
        with gate.http() as http:
            for body in ({"signer": uri}, {"successor": uri}, {"successor": leftover}):
                assert http.post("/api/keys/rotate", json=body).status_code == 400
        assert not relay.seen
        Operator(tmp_path / "laptop").ok("init")
        for home in ("laptop/home", "none"):
            env = {"SHIPSEAL_HOME": tmp_path / home, "SHIPSEAL_TRUST": trust}
            refused = gate.run("key", "rotate", "--signer", uri, "--json", env=env)
            assert refused.json["code"] == "signer_not_local"
        assert gate.state() == before
        assert gate.ok("key", "rotate", "--signer", uri)["id"] in gate.home.signer_uris()
        gate.ok("review", f"{gate.service()}@1", *gate.build().flags, env={"SHIPSEAL_TRUST": trust})
        assert not gate.home.offered_key_ids()
