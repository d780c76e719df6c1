"""A signer is chosen by its URI."""

import pytest

from shipseal.client.credentials import sealing_signer
from shipseal.errors import InputError
from shipseal.files.home import Home
from shipseal.settings import Settings
from shipseal.trust.keys import SigningKey
from shipseal.trust.signers import find_key


def test_a_file_signs_by_its_uri_or_its_path(tmp_path, monkeypatch):
    key, path = SigningKey.generate(), tmp_path / "a key #1?.pem"
    path.write_bytes(key.pem)
    for value in (path.as_uri(), str(path)):
        monkeypatch.setenv("SHIPSEAL_SIGNING_KEY", value)
        assert key.public.verifies(sealing_signer(Home(None, Settings.read())).sign(b"x"), b"x")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError) as refusal:
        find_key((tmp_path / "absent.pem").as_uri())
    assert refusal.value.source == str(tmp_path / "absent.pem")


def test_an_unknown_scheme_is_refused_without_quoting_the_uri():
    with pytest.raises(InputError) as refusal:
        find_key("pkcs12:token=a?pin-value=1234")
    assert refusal.value.code == "unknown_signer"
    assert "1234" not in refusal.value.message
