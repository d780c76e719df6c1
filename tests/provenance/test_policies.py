"""The tables that name a signer: their keys, their patterns, and how they layer and lock."""

import sys

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from shipseal.errors import InputError
from shipseal.policy.diff import changed_settings
from shipseal.policy.layers import Layer, flatten
from shipseal.policy.parse import parse_policy
from shipseal.policy.source_patterns import matches
from shipseal.policy.strictness import weakenings
from tests.support.authorities import ISSUER
from tests.support.codes import raises_code
from tests.support.provenance import REPOSITORY, Key, table

KEY, OTHER = Key(), Key()
TEAM = "https://git.example.org/team/*"
JOB = {"issuer": ISSUER, "repository": REPOSITORY}
EXTENDS = 'extends = "environment"\n'


def parsed(text):
    return parse_policy(text.encode(), "policy.toml")


def signer(policy, name):
    rule = getattr(policy, name)
    return rule.mode, rule.key, rule.issuer, rule.trusted_root


def layered(environment, own):
    flat = flatten(Layer("env", environment.encode()), Layer("own", own.encode()), "shop")
    return parse_policy(flat.content, "flat"), flat.breaches


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, "issuer"),
        ({"issuer": ISSUER}, "repository"),
        ({"repository": REPOSITORY, "issuer": ""}, "issuer"),
        (JOB | {"key": KEY.pem}, "issuer"),
        (JOB | {"repository": "team/shop"}, "repository"),
        (JOB | {"repository": "https://git.example.org/*/shop"}, "owner"),
        (JOB | {"repository": "https://git.example.org/team*/shop"}, "owner"),
        (JOB | {"ref": "main"}, "refs/heads/main"),
        (JOB | {"ref": ""}, "ref"),
        (JOB | {"ref": "refs/**/main"}, "last part"),
        (JOB | {"trusted_root": ""}, "trusted_root"),
        (JOB | {"trusted_root": "root.json"}, "trusted_root"),
        (JOB | {"trusted_root": '{"certificateAuthorities": []}'}, "trusted_root"),
        ({"key": ""}, "PUBLIC KEY"),
        ({"key": "cosign.pub"}, "PUBLIC KEY"),
        ({"key": KEY.pem.replace("PUBLIC", "PRIVATE")}, "private"),
        ({"key": KEY.pem[:40] + KEY.pem[48:]}, "damaged"),
        ({"key": Key(ec.generate_private_key(ec.SECP224R1())).pem}, "P-256"),
    ],
    ids=range(18),
)
def test_a_table_that_names_no_clear_signer_is_refused(keys, named):
    with pytest.raises(InputError, match=named) as refusal:
        parsed(table(**keys))
    assert (refusal.value.code, refusal.value.place) == ("invalid_policy", "provenance")


def test_certificates_name_their_extra_and_keys_need_none(monkeypatch):
    monkeypatch.setitem(sys.modules, "sigstore", None)
    with pytest.raises(InputError, match=r"shipseal\[provenance\]"):
        parsed(table(**JOB))
    assert parsed(table(key=KEY.pem)).provenance


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("a/shop", ["a/shop"], ["a/shop-evil", "a/shop/x", "xa/shop", "a/shop\n", "a"]),
        ("refs/tags/v*", ["refs/tags/v1.2"], ["refs/tags/v1/x", "refs/heads/refs/tags/v1"]),
        ("refs/tags/**", ["refs/tags/a", "refs/tags/a/b"], ["refs/tags", "refs/tags-x/a"]),
        ("v[1]?.", ["v[1]?."], ["v1x.", "v[1]?x"]),
        ("*", ["a"], [""]),
    ],
)
def test_a_pattern_matches_the_whole_text(pattern, yes, no):
    assert [text for text in (*yes, *no) if matches(pattern, text)] == yes


@pytest.mark.parametrize("name", ["provenance", "signed_reports"])
def test_a_locked_signer_cannot_be_swapped(name, sigstore):
    by_key = table(name, key=KEY.pem, locked=True)
    by_job = table(name, **JOB, ref="refs/tags/*", workflow="ci/*.yml", locked=True)
    rooted = table(name, **JOB, trusted_root=sigstore.root(), locked=True)
    for environment, tried in (
        (by_key, {"key": OTHER.pem}),
        (by_key, {"key": KEY.pem + OTHER.pem}),
        (by_key, JOB),
        (by_key, {"mode": "warn"}),
        (by_job, {"key": OTHER.pem} if name == "provenance" else {"vex_only": True}),
        (by_job, {"trusted_root": sigstore.root()}),
        (by_job, {"issuer": "https://other.example.org"}),
        (by_job, {"repository": TEAM}),
        (by_job, {"ref": "refs/tags/**"}),
        (by_job, {"workflow": "https://git.example.org/a/b/ci/x.yml"}),
        (rooted, {"trusted_root": sigstore.root(logs=True)}),
    ):
        policy, breaches = layered(environment, EXTENDS + table(name, **tried))
        assert breaches, tried
        assert list(weakenings(parsed(environment), policy)) == [], tried
        assert signer(policy, name) == signer(parsed(environment), name), tried
    for replacement in ("[tests]", table(name, key=OTHER.pem), table(name, **JOB)):
        policy, breaches = layered(rooted, replacement)
        assert breaches
        assert signer(policy, name) == signer(parsed(rooted), name)


def test_a_service_may_narrow_a_locked_table():
    narrow = {"repository": REPOSITORY, "ref": "refs/tags/v*", "workflow": "ci/release.yml"}
    wide = table(issuer=ISSUER, repository=TEAM, ref="refs/tags/**", locked=True)
    policy, breaches = layered(wide, EXTENDS + table(**narrow))
    assert (policy, breaches) == (parsed(table(issuer=ISSUER, locked=True, **narrow)), ())
    two = table(key=KEY.pem + OTHER.pem, locked=True)
    assert layered(two, EXTENDS + table(key=KEY.pem))[1] == ()


def test_an_unlocked_signer_may_be_replaced_by_the_other_kind():
    policy, _ = layered(table(**JOB), EXTENDS + table(key=KEY.pem))
    assert policy == parsed(table(repository=REPOSITORY, key=KEY.pem))


def test_a_new_key_is_a_weakening_shown_on_one_short_line():
    old, new = table(key=KEY.pem), table(key=OTHER.pem)
    (change,) = changed_settings(old.encode(), new.encode())
    assert list(weakenings(parsed(old), parsed(new))) == [change]
    assert change.startswith("provenance.key")
    assert len(change) < 100


def test_a_cel_rule_keeps_the_name_provenance():
    rule = '[[rules]]\nname = "provenance"\nrequire = "true"\nlocked = true\n'
    policy, _ = layered(rule, "[tests]")
    assert (policy.provenance, policy.rules) == (None, parsed(rule).rules)
    with raises_code("invalid_policy", InputError, "'provenance'.* taken"):
        parsed(table(key=KEY.pem) + rule)
