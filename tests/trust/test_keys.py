import json

import pytest
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, ed25519

from shipseal.errors import InputError
from shipseal.trust.keys import PublicKey, SigningKey
from shipseal.trust.trustfile import read_trust
from tests.support.codes import raises_code
from tests.support.sealing import Sealer

KEY = SigningKey.generate()
OTHER_KINDS = [ec.generate_private_key(ec.SECP384R1()), ed25519.Ed25519PrivateKey.generate()]


def pem(raw, encryption=None):
    encryption = encryption or forms.NoEncryption()
    return raw.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, encryption)


def test_a_saved_key_signs_for_its_public_half_alone():
    signature = SigningKey.from_pem(KEY.pem, "key").sign(b"data")
    public = PublicKey.from_pem(KEY.public.pem.encode(), "key.pub")
    assert public.verifies(signature, b"data")
    assert not public.verifies(signature, b"other")
    assert not public.verifies(b"", b"data")
    assert not SigningKey.generate().public.verifies(signature, b"data")
    assert repr(KEY) == f"SigningKey(id='{public.id}')"


def test_a_public_key_equals_itself_alone():
    assert len({KEY.public, PublicKey(KEY.public.raw)}) == 1
    assert KEY.public not in (SigningKey.generate().public, KEY.public.id)


def test_a_key_saved_on_windows_is_the_same_key():
    saved = b"\xef\xbb\xbf" + KEY.pem.replace(b"\n", b"\r\n")
    assert SigningKey.from_pem(saved, "key").public == KEY.public


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a private key"),
        (KEY.pem[:90], "not a private key"),
        (KEY.public.pem.encode(), "not a private key"),
        (pem(KEY.raw, forms.BestAvailableEncryption(b"word")), "needs a password"),
        *((pem(raw), "P-256") for raw in OTHER_KINDS),
    ],
    ids=["empty", "cut", "public", "encrypted", "p384", "ed25519"],
)
def test_a_bad_private_key_is_explained_without_its_content(data, cause):
    with raises_code("bad_key", InputError, match=f"^my.key: .*{cause}") as raised:
        SigningKey.from_pem(data, "my.key")
    assert "BEGIN" not in str(raised.value)


def test_a_bad_public_key_is_refused():
    spki = (forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo)
    for data in (KEY.pem, *(raw.public_key().public_bytes(*spki) for raw in OTHER_KINDS)):
        with raises_code("bad_key", InputError, match=r"^key\.pub: "):
            PublicKey.from_pem(data, "key.pub")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_trust_file_reads_back_however_a_shell_saved_it(encoding):
    trust = Sealer().trust()
    assert read_trust(trust.to_json().decode().encode(encoding), "trust.json") == trust


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        ({"id": "0" * 64}, "bad_trust_file", r"keys\[0\]: .* id "),
        ({"pem": "text"}, "bad_key", r"keys\[0\]: .*PEM"),
        ({"pem": "\ud800"}, "bad_trust_file", "utf-8"),
        ({"not_after": "30/06/2031"}, "bad_trust_file", "not_after"),
        ({"revokd": True}, "bad_trust_file", "revokd"),
    ],
)
def test_a_mistake_in_a_trust_file_is_named(change, code, cause):
    document = json.loads(Sealer().trust().to_json())
    document["keys"][0] |= change
    with raises_code(code, InputError, cause):
        read_trust(json.dumps(document).encode(), "trust.json")


def test_a_misspelt_list_of_revocations_is_not_taken_for_none():
    document = json.loads(Sealer().trust().to_json()) | {"revocation": []}
    with raises_code("bad_trust_file", InputError, match="`revocation`"):
        read_trust(json.dumps(document).encode(), "trust.json")


@pytest.mark.parametrize(
    "data", [b"", b"[]", b"\xff", b"[" * 9999, b'{"origin":"a","keys":[],"keys":[]}'], ids=len
)
def test_what_is_no_trust_file_is_refused(data):
    with raises_code("bad_trust_file", InputError):
        read_trust(data, "trust.json")
