"""Roles that are limited to services and environments, tenants, and who may make identities."""

import pytest

from shipseal.files.home import read_key
from tests.identity.calls import refused
from tests.support.builds import APPROVAL_POLICY, POLICY


def test_a_role_holds_within_its_scope_and_two_scopes_do_not_mix(served):
    first, second = served.service(), served.service()
    for service in (first, second):
        served.set_policy(service, POLICY, "staging")
        served.ok("record", f"{service}@1.0", *served.build().flags)
    agent = served.identity("agent", "review", flags=("--service", first, "--env", "staging"))
    more = ("--kind", "agent", "--role", "review", "--service", second, "--env", "production")
    served.ok("identity", "add", agent, *more)

    said = refused(served, "review", f"{first}@1.0", who=agent, error="missing_role")
    assert "role review" in said
    refused(served, "review", f"{second}@1.0", "--env", "staging", who=agent)
    assert served.ok("review", f"{first}@1.0", "--env", "staging", who=agent)["state"] == "sealed"
    assert served.ok("review", f"{second}@1.0", who=agent)["state"] == "sealed"

    served.ok("review", f"{first}@1.0")
    seen = {(r["service"], r["environment"]) for r in served.ok("list", who=agent)["reviews"]}
    assert seen == {(first, "staging"), (second, "production")}


def test_what_a_staging_recorder_supplies_is_never_sealed_for_production(served):
    service = served.service()
    served.set_policy(service, POLICY, "staging")
    recorder = served.identity("service", "record", flags=("--env", "staging"))
    served.ok("record", f"{service}@1.0", *served.build().flags, who=recorder)
    seals = served.state()["seals"]
    assert served.run("review", f"{service}@1.0").code != 0
    assert served.state()["seals"] == seals
    assert served.ok("review", f"{service}@1.0", "--env", "staging")["state"] == "sealed"


def test_an_agent_with_only_review_can_ask_and_do_nothing_else(served):
    service, build = served.service(APPROVAL_POLICY), served.build()
    agent, release = served.identity("agent", "review"), f"{service}@1.0"
    refused(served, "review", release, *build.flags, who=agent)
    served.ok("record", release, *build.flags)
    waiting = served.run("review", release, "--json", who=agent).json
    refused(served, "approve", release, "--digest", waiting["digest"], who=agent)
    refused(served, "policy", "set", f"{service}.toml", "--service", service, who=agent)
    refused(served, "identity", "add", agent, "--kind", "agent", "--role", "admin", who=agent)
    refused(served, "cancel", release, who=served.identity("agent", "review"))
    assert served.ok("cancel", release, who=agent)["state"] == "canceled"


def test_tenants_that_use_the_same_names_share_nothing(served):
    service, roles = served.service(), ("admin", "record", "review", "read")
    theirs = served.identity("person", *roles, flags=("--tenant", "other"))
    release, trust = f"{service}@1.0", served.folder / "theirs.json"
    served.ok("review", release, *served.build().flags, "--out", "ours.seal")
    assert served.ok("list", who=theirs)["reviews"] == []

    served.ok("trust", "export", "--out", trust, who=theirs)
    served.ok("policy", "set", f"{service}.toml", who=theirs)
    flags = (*served.build(content="other").flags, "--trust", trust, "--out", "theirs.seal")
    assert served.ok("review", release, *flags, who=theirs)["state"] == "sealed"
    check = ("--release", release, "--seal-only", "--offline", "--trust")
    assert served.run("verify", "theirs.seal", *check, trust).code == 0
    assert served.run("verify", "theirs.seal", *check, served.trust_file()).code == 1

    refused(served, "identity", "list", "--tenant", "default", who=theirs)
    refused(served, "identity", "remove", "owner", "--tenant", "default", who=theirs)
    new = ("identity", "add", "new", "--kind", "person", "--role", "admin")
    refused(served, *new, "--key-out", "new.pem", "--tenant", "default", who=theirs)
    assert not (served.folder / "new.pem").exists()
    provider = ("--issuer", served.reviewer, "--claim", "sub=1")
    assert "issuer" in refused(served, *new, *provider, who=theirs, error="denied")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("new --kind agent --role approve --key-out a.pem", "only a person"),
        ("new --kind agent --role read", "needs a credential"),
        ("new --kind agent --role read --issuer https://id.example", "needs a claim"),
        ("new --kind agent --role read --issuer https://id.example --claim aud=x", "needs a claim"),
        ("new --kind agent --role read --issuer https://id.example --claim sub=", "needs a claim"),
        ("new --kind agent --role read --issuer https://id.example --claim sub", "NAME=VALUE"),
        ("new --kind agent --role read --issuer http://id.example --claim sub=1", "neither https"),
        ("new --kind agent --role read --issuer https://id.example/?a --claim sub=1", "no query"),
        ("new --kind agent --role read --claim sub=1", "needs --issuer"),
        ("a/b --kind agent --role read --key-out b.pem", "not a valid"),
    ],
)
def test_an_unsafe_or_useless_identity_is_not_made(served, flags, said):
    assert said in refused(served, "identity", "add", *flags.split(), code=2)


def test_names_kinds_and_keys_are_not_taken_over(served):
    (served.folder / "owner.pub").write_text(read_key(served.key_file("owner")).public.pem)
    add = ("identity", "add", "--role", "read", "--kind")
    assert "another identity" in refused(
        served, *add, "agent", "twin", "--public-key", "owner.pub", code=1
    )
    for name, kind in (("owner", "agent"), ("reviewer", "service")):
        assert "exists already" in refused(served, *add, kind, name, "--key-out", "c.pem", code=1)
    assert "last admin" in refused(served, "identity", "remove", "owner", code=1)
    refused(served, "identity", "remove", "reviewer", code=2)
