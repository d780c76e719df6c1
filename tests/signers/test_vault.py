"""The signer of Vault's transit engine, against a real Vault."""

import base64
import datetime
import json

import pytest

from shipseal.client.tls import server_context
from shipseal.errors import ShipsealError
from shipseal.hosting.trial_ca import write_trial
from shipseal.trust.keys import SigningKey
from shipseal.trust.signers.remote import RemoteSigner
from tests.support.codes import raises_code
from tests.support.vault import ROOT_TOKEN, relayed
from tests.support.waiting import eventually


def signs(signer):
    return signer.public.verifies(signer.sign(b"x"), b"x")


def test_a_rotation_inside_vault_changes_nothing(vault, relay):
    first = RemoteSigner.tried(uri := vault.new_key())
    assert first.uri == f"{uri}?mount=transit&version=1"
    vault.rotate(uri)
    assert signs(first)
    assert RemoteSigner.tried(first.uri).public == first.public
    assert RemoteSigner.tried(uri).public != first.public


def test_the_mount_and_the_namespace_are_pinned(vault, relay, monkeypatch):
    vault.call("POST", "sys/mounts/teams/release", type="transit")
    uri = vault.new_key(mount="teams/release")
    monkeypatch.setenv("TRANSIT_SECRET_ENGINE_PATH", "teams/release/")
    monkeypatch.setenv("VAULT_NAMESPACE", "admin/shop")
    pinned = RemoteSigner.tried(uri).uri
    assert pinned == f"{uri}?mount=teams/release&namespace=admin/shop&version=1"
    monkeypatch.setenv("TRANSIT_SECRET_ENGINE_PATH", "transit")
    monkeypatch.setenv("VAULT_NAMESPACE", "other")
    assert signs(RemoteSigner.tried(pinned))
    assert {headers["x-vault-namespace"] for headers in relay.seen} == {"admin/shop"}


def test_a_renewed_token_file_is_read_again(vault, relay, monkeypatch, tmp_path):
    uri, path = vault.new_key(), tmp_path / "token"
    path.write_text(f"\ufeff{(old := vault.token_for(uri))}\r\n")
    monkeypatch.setenv("VAULT_TOKEN_FILE", str(path))
    signer = RemoteSigner.tried(uri)
    path.write_text(vault.token_for(uri))
    vault.call("POST", "auth/token/revoke", token=old)
    assert signs(signer)
    path.write_text(old)
    with raises_code("signer_unavailable") as refusal:
        signer.sign(b"x")
    assert "403" in refusal.value.local_message
    assert old not in refusal.value.local_message
    assert ROOT_TOKEN not in {headers["x-vault-token"] for headers in relay.seen}


def test_a_token_in_place_of_its_file_is_not_repeated(vault, relay, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN_FILE", ROOT_TOKEN)
    with pytest.raises(ShipsealError) as refusal:
        RemoteSigner.tried(vault.new_key())
    assert "VAULT_TOKEN_FILE" in refusal.value.local_message
    assert ROOT_TOKEN not in refusal.value.local_message


@pytest.mark.parametrize("variable", ["VAULT_CACERT", "VAULT_CAPATH"])
def test_a_private_authority_is_trusted_only_when_named(vault, monkeypatch, tmp_path, variable):
    write_trial(tmp_path, ["127.0.0.1"], datetime.datetime.now(datetime.UTC), 1)
    (folder := tmp_path / "authorities").mkdir()
    authority = (tmp_path / "ca.crt").rename(folder / "ca.crt")
    tls = server_context(tmp_path / "127.0.0.1.crt", tmp_path / "127.0.0.1.key", None)
    with relayed(vault, tls) as relay:
        monkeypatch.setenv("VAULT_ADDR", relay.address)
        monkeypatch.setenv("VAULT_TOKEN", ROOT_TOKEN)
        with raises_code("signer_unavailable"):
            RemoteSigner.tried(uri := vault.new_key())
        assert not relay.seen
        monkeypatch.setenv(variable, str(authority if variable == "VAULT_CACERT" else folder))
        assert signs(RemoteSigner.tried(uri))


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa-p384", "aes256-gcm96"])
def test_a_key_of_another_type_is_refused(vault, relay, kind):
    with raises_code("bad_key", match=kind):
        RemoteSigner.tried(vault.new_key(kind))


def test_a_key_or_version_that_vault_lacks_is_refused(vault, relay):
    for uri in ("hashivault://absent", f"{vault.new_key()}?version=2"):
        with raises_code("bad_signer"):
            RemoteSigner.tried(uri)


@pytest.mark.parametrize(
    "rest",
    ["", "a/b", "a?mount=../sys", "a?token=hidden", "a?version=0", "a?version=1&version=2"],
)
def test_a_malformed_uri_is_refused_unsent_and_unquoted(relay, rest):
    with raises_code("bad_signer") as refusal:
        RemoteSigner.tried(f"hashivault://{rest}")
    assert not relay.seen
    assert "hidden" not in refusal.value.message


def test_an_address_that_is_unset_has_a_password_or_is_in_clear_is_refused(relay, monkeypatch):
    # The last would reach the relay too, and is no loopback address.
    spellings = (
        relay.address.replace("//", "//me:hidden@"),
        relay.address.replace("127.0.0.1", "0.0.0.0"),
    )
    for address in ("", *spellings):
        monkeypatch.setenv("VAULT_ADDR", address)
        with raises_code("bad_signer", match="VAULT_ADDR") as refusal:
            RemoteSigner.tried("hashivault://a")
        assert "hidden" not in refusal.value.message
    assert not relay.seen


def _another_keys_signature(status, body):
    signature = base64.b64encode(SigningKey.generate().sign(b"x")).decode()
    return status, json.dumps({"data": {"signature": f"vault:v1:{signature}"}}).encode()


@pytest.mark.parametrize(
    "alter",
    [
        _another_keys_signature,
        lambda status, body: (status, b'{"data": {"signature": "vault:v1:!"}}'),
        lambda status, body: (status, b"<html>"),
        lambda status, body: (status, body + b" " * 2**20),
        lambda status, body: (307, b""),
    ],
)
def test_an_answer_that_is_no_good_signature_is_never_used(vault, relay, alter):
    signer = RemoteSigner.tried(vault.new_key())
    relay.alter = alter
    with raises_code("signer_unavailable"):
        signer.sign(b"x")


def test_a_key_that_was_made_again_under_its_name_is_refused(vault, relay):
    first = RemoteSigner.tried(uri := vault.new_key())
    vault.destroy(uri)
    vault.call("POST", f"transit/keys/{uri.rpartition('/')[2]}", type="ecdsa-p256")
    with raises_code("signer_unavailable") as refusal:
        RemoteSigner(first.uri, first.public).sign(b"x")
    assert first.public.id[:16] in refusal.value.local_message


def test_a_silent_vault_is_waited_for_once_and_used_again_when_back(vault, relay, time_limit):
    signer = RemoteSigner.tried(vault.new_key())
    relay.awake.clear()
    time_limit(0.2)
    with raises_code("signer_unavailable"):
        signer.sign(b"x")
    time_limit(120)
    asked = len(relay.seen)
    for _ in range(20):
        with raises_code("signer_unavailable"):
            signer.sign(b"x")
    assert len(relay.seen) <= asked + 2
    relay.awake.set()
    eventually(signer.is_up)
    assert signs(signer)
