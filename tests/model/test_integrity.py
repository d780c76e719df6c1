import hashlib
import json

import msgspec
import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from shipseal.canonical import canonical
from shipseal.errors import InputError
from shipseal.limits import Limits
from shipseal.model import integrity
from shipseal.model.integrity import InventoryItem, build_inventory, verify_inventory
from tests.support.codes import raises_code

#: What existing clients of the format compute for these three.
DIGEST = "6212c3c5ac3fc1c6c1dad308ee678785184accb1e7985c0a7782f0b14e021d66"
NAMES = ("api-comenzi", "worker-facturi", "portal-clienti")
TEXT = canonical(build_inventory(InventoryItem(name, "2026.10.0") for name in NAMES)).decode()
A, B = {"name": "a", "version": "1"}, {"name": "b", "version": "1"}


def answer(text):
    return json.loads(verify_inventory(text))


def with_own_digest(items, **fields):
    """The digest is right, so only the manifest's form can be held against it."""
    manifest = {"count": len(items), "items": items, "schema": "cyberai.inventory.v1", **fields}
    spelled = json.dumps(manifest, sort_keys=True, separators=(",", ":"))
    return f'{{"manifest":{spelled},"sha256":"{hashlib.sha256(spelled.encode()).hexdigest()}"}}'


def test_the_known_inventory_has_the_known_digest():
    items = [{"name": name, "version": "2026.10.0"} for name in sorted(NAMES)]
    assert with_own_digest(items) == TEXT
    assert verify_inventory(TEXT) == (
        f'{{"count":3,"received_sha256":"{DIGEST}","recomputed_sha256":"{DIGEST}","verified":true}}'
    )


def test_order_and_padding_do_not_change_the_digest():
    padded = (InventoryItem(f" {name}\t", "\n2026.10.0 ") for name in reversed(NAMES))
    assert build_inventory(padded).sha256 == DIGEST
    assert answer(json.dumps(json.loads(TEXT), indent=2))["verified"] is True


@given(st.dictionaries(*[st.text(min_size=1).map(str.strip).filter(bool)] * 2, min_size=1))
def test_whatever_is_built_is_rfc_8785_and_verifies(versions):
    built = build_inventory(InventoryItem(*pair) for pair in versions.items())
    assert canonical(built) == rfc8785.dumps(msgspec.to_builtins(built))
    assert answer(canonical(built).decode())["verified"] is True


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([], "list.* empty"),
        ([("a", "1"), (" ", "1")], "item 2 .*empty name"),
        ([("a", " ")], "item 1 .*empty version"),
        ([("a", "1"), ("a", "1")], "item 2 .*'a'"),
        ([("a", "1"), (" a", "2")], "item 2 .*'a'"),
        ([("a", "\ud800")], "Unicode"),
    ],
)
def test_a_bad_list_is_not_built(pairs, message):
    with raises_code("invalid", InputError, message):
        build_inventory(InventoryItem(*pair) for pair in pairs)


def test_the_limit_on_items(monkeypatch):
    monkeypatch.setattr(integrity, "LIMITS", Limits(components=2))
    assert answer(with_own_digest([A, B]))["verified"] is True
    assert "more than 2" in answer(TEXT)["error"]


def test_an_altered_manifest_or_digest_is_not_verified():
    altered = answer(TEXT.replace("2026.10.0", "2026.10.1", 1))
    assert (altered["verified"], altered["received_sha256"]) == (False, DIGEST)
    assert altered["recomputed_sha256"] != DIGEST
    for wrong in ("", DIGEST.upper(), DIGEST[:-1]):
        result = answer(TEXT.replace(DIGEST, wrong))
        assert (result["verified"], result["recomputed_sha256"]) == (False, DIGEST)


IMPOSSIBLE = {
    "no items": with_own_digest([]),
    "unsorted": with_own_digest([B, A]),
    "repeated item": with_own_digest([A, A]),
    "repeated name": with_own_digest([A, A | {"version": "2"}]),
    "empty name": with_own_digest([A | {"name": ""}]),
    "untrimmed": with_own_digest([A | {"version": "1 "}]),
    "number for a version": with_own_digest([A | {"version": 1}]),
    "more in an item": with_own_digest([A | {"note": ""}]),
    "lone surrogate": with_own_digest([A | {"name": "\ud800"}]),
    "lone surrogate as a key": with_own_digest([A | {"\ud800": ""}]),
    "lone surrogate as the schema": with_own_digest([A], schema="\ud800"),
    "wrong count": with_own_digest([A], count=2),
    "count true": with_own_digest([A], count=True),
    "count 1.0": with_own_digest([A], count=1.0),
    "count as text": with_own_digest([A], count="1"),
    "other schema": with_own_digest([A], schema="cyberai.inventory.v2"),
    "more in the manifest": with_own_digest([A], note=""),
    "more beside it": TEXT.replace("{", '{"note":"",', 1),
    "repeated key": TEXT.replace('"count":3', '"count":4,"count":3'),
    "repeated digest": TEXT.replace("{", '{"sha256":"",', 1),
    "no digest": TEXT.partition(',"sha256"')[0] + "}",
    "cut short": TEXT[:-1],
    "nothing": "",
    "a list": "[]",
    "deep": "[" * 99_999,
}


@pytest.mark.parametrize("what", IMPOSSIBLE)
def test_what_could_not_have_been_built_is_an_error(what):
    result = answer(IMPOSSIBLE[what])
    assert result.pop("error")
    assert result == {"verified": False}
