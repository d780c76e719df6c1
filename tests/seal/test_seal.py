import json
import struct
import tracemalloc
import zipfile
from base64 import b64decode, b64encode

import pytest
from msgspec.structs import replace

from shipseal.canonical import canonical, sha256
from shipseal.errors import InputError, RefusedError
from shipseal.limits import LIMITS
from shipseal.model.artifacts import Artifact
from shipseal.model.records import SEALED, Approval
from shipseal.model.verdict import ApprovalNeed, Baseline
from shipseal.seal import container, create
from shipseal.seal.contents import Contents
from shipseal.seal.create import draft_seal, finish_seal
from shipseal.seal.verify import is_seal, unverified_baseline, verify_seal
from shipseal.tlog import merkle
from shipseal.trust.keys import SigningKey
from shipseal.trust.trustfile import Revocation
from tests.support import sealing
from tests.support.codes import raises_code
from tests.support.sealing import PASS, TIME, Sealer, manifest_of, rezip, trusted, unzip

SEALER = Sealer()
MANIFEST = manifest_of([Artifact("app", "file", "a" * 64, 1)], exclude=("*.log",))
BASELINE = Baseline(manifest_of(version="1.3.0"))
SEAL = SEALER.seal(MANIFEST, baseline=BASELINE)
MEMBERS = unzip(SEAL)
ATTESTATION, PROOF = "attestation.sigstore.json", "proof.json"
BEFORE, AFTER = "2031-06-30T11:59:59Z", "2031-06-30T12:00:01Z"


def verify(data=SEAL, trust=None, **wanted):
    wanted = {"service": "shop", "version": "1.4.0", "environment": "production", **wanted}
    return verify_seal(data, trust or SEALER.trust(), **wanted, source="x.seal")


def refused(message, *args, code=None, **wanted):
    with pytest.raises(RefusedError, match=rf"^x\.seal: .*{message}") as raised:
        verify(*args, **wanted)
    assert code in (None, raised.value.code)


def with_member(name, content):
    return rezip({**MEMBERS, name: content}.items())


def approval(approver, decision="approve", digest=sealing.DIGEST):
    return Approval(approver, decision, digest, TIME)


def test_a_seal_gives_back_what_was_sealed():
    seal = verify(version=None)
    assert (seal.service, seal.version, seal.environment) == ("shop", "1.4.0", "production")
    assert (seal.time, seal.key_id) == (TIME, SEALER.key.public.id)
    assert (seal.manifest, seal.artifacts, seal.exclude) == (
        MANIFEST,
        MANIFEST.artifacts,
        ("*.log",),
    )
    assert (seal.policy, seal.facts, seal.verdict) == (sealing.POLICY, sealing.FACTS, PASS)
    assert (seal.baseline, seal.approvals, seal.provenance.submitter) == (BASELINE, (), sealing.CI)
    assert (seal.manifest_bytes, seal.manifest_sha256) == (
        canonical(MANIFEST),
        sha256(canonical(MANIFEST)),
    )
    assert verify(rezip(MEMBERS.items())).manifest_sha256 == seal.manifest_sha256


@pytest.mark.parametrize("what", ["service", "version", "environment"])
def test_a_seal_is_for_one_release(what):
    refused(f"for the {what}", code="wrong_release", **{what: "other"})
    refused(f"for the {what}", **{what: ""})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"tenant": "other"}, "for the tenant"),
        ({"origin": "other.example.org"}, "for the log"),
        ({"keys": ()}, "not a seal key"),
        ({"keys": (trusted(SigningKey.generate()),)}, "not a seal key"),
        ({"keys": (trusted(SEALER.key, "card"),)}, "not a seal key"),
        ({"keys": (trusted(SEALER.key, revoked=True),)}, "revoked"),
        ({"keys": (trusted(SEALER.key), trusted(SEALER.key, revoked=True))}, "revoked"),
        ({"keys": (trusted(SEALER.key, not_before=AFTER),)}, "not in use"),
        ({"keys": (trusted(SEALER.key, not_after=BEFORE),)}, "not in use"),
    ],
)
def test_a_seal_needs_the_trust_files_word(fields, message):
    refused(message, SEAL, SEALER.trust(**fields))


def test_a_retired_key_verifies_the_seals_of_its_period():
    keys = (
        trusted(SigningKey.generate(), not_before=TIME),
        trusted(SEALER.key, not_before=TIME, not_after=TIME),
    )
    assert verify(trust=SEALER.trust(keys=keys)).time == TIME


def test_revoking_one_key_leaves_the_others():
    keys = (trusted(SigningKey.generate(), revoked=True), trusted(SEALER.key))
    assert verify(trust=SEALER.trust(keys=keys)).time == TIME


def test_a_revocation_stops_its_own_release_alone():
    revocation = Revocation("default", "shop", "1.4.0", "production", AFTER, "bad build")
    refused(
        "bad build",
        SEAL,
        SEALER.trust(revocations=(revocation,)),
        code="release_revoked",
        version=None,
    )
    fields = ("tenant", "service", "version", "environment")
    others = tuple(replace(revocation, **{field: "other"}) for field in fields)
    assert verify(trust=SEALER.trust(revocations=others)).version == "1.4.0"


@pytest.mark.parametrize("name", MEMBERS)
def test_no_member_can_be_changed_dropped_or_repeated(name):
    refused("was changed", with_member(name, MEMBERS[name] + b"\n"))
    refused("is missing", rezip(item for item in MEMBERS.items() if item[0] != name))
    refused("is repeated", rezip([*MEMBERS.items(), (name, MEMBERS[name])]))
    refused("", with_member(name, b""))
    content = MEMBERS[name]
    for place in range(0, len(content), 1 if name == PROOF else 23):
        flipped = content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]
        refused("", with_member(name, flipped))


@pytest.mark.parametrize("name", ["notes.txt", "../manifest.json", "folder/", "Manifest.json"])
def test_no_member_can_be_added(name):
    refused("was added", with_member(name, b""))


def test_a_signed_statement_must_pin_every_member(monkeypatch):
    members = Contents.members

    def all_but_the_verdict(contents):
        return {name: data for name, data in members(contents).items() if name != "verdict.json"}

    monkeypatch.setattr(Contents, "members", all_but_the_verdict)
    sealer = Sealer()
    refused("does not list the member .verdict.json", sealer.seal(), sealer.trust())


def sealed_by_a_later_version(monkeypatch, *, required):
    members, make_claim = Contents.members, create.make_claim

    def claim(*arguments):
        made = make_claim(*arguments)
        made.members["sbom.json"] = replace(made.members["sbom.json"], required=required)
        return made

    monkeypatch.setattr(Contents, "members", lambda self: members(self) | {"sbom.json": b"{}"})
    monkeypatch.setattr(create, "make_claim", claim)
    return SEALER.seal(MANIFEST)


def test_a_member_that_is_pinned_and_not_known_is_checked_and_not_needed(monkeypatch):
    seal = sealed_by_a_later_version(monkeypatch, required=False)
    assert verify(seal).manifest == MANIFEST
    refused("'sbom.json' was changed", rezip((unzip(seal) | {"sbom.json": b"[]"}).items()))
    assert verify(rezip(one for one in unzip(seal).items() if one[0] != "sbom.json"))


def test_a_required_member_that_is_not_known_is_refused(monkeypatch):
    refused(
        "requires the member 'sbom.json'", sealed_by_a_later_version(monkeypatch, required=True)
    )


def test_nothing_may_stand_before_the_zip():
    refused("", b"#!/bin/sh\n" + SEAL, code="not_a_seal")


def test_a_seal_past_a_limit_is_neither_made_nor_read(monkeypatch):
    size = sum(map(len, MEMBERS.values()))
    monkeypatch.setattr(container, "LIMITS", replace(LIMITS, seal_bytes=size))
    assert verify(container.pack(MEMBERS)).time == TIME
    monkeypatch.setattr(container, "LIMITS", replace(LIMITS, seal_bytes=size - 1))
    refused("", SEAL, code="seal_too_large")
    with raises_code("seal_too_large", RefusedError):
        container.pack(MEMBERS)
    monkeypatch.setattr("shipseal.seal.create.LIMITS", replace(LIMITS, attestation_bytes=1000))
    with raises_code("refused", RefusedError, "names.* long"):
        Sealer().seal()


def test_the_statement_names_its_subjects_and_its_policy_for_other_verifiers():
    attestation = unzip(Sealer().seal(MANIFEST))[ATTESTATION]
    statement = json.loads(b64decode(json.loads(attestation)["dsseEnvelope"]["payload"]))
    assert [subject["name"] for subject in statement["subject"]] == ["manifest.json", "app"]
    assert statement["predicate"]["policy"]["digest"] == {"sha256": sha256(sealing.POLICY)}


def test_a_statement_cannot_be_fitted_to_other_members():
    bundle = json.loads(MEMBERS[ATTESTATION])
    statement = b64decode(bundle["dsseEnvelope"]["payload"]).replace(b"production", b"staging")
    bundle["dsseEnvelope"]["payload"] = b64encode(statement).decode()
    refused(
        "", with_member(ATTESTATION, canonical(bundle)), code="bad_signature", environment="staging"
    )


def test_the_proof_must_be_this_seals_own():
    same_release = unzip(SEALER.seal(MANIFEST, time=AFTER))
    refused("", with_member(PROOF, same_release[PROOF]), code="bad_proof")
    proof = json.loads(MEMBERS[PROOF])
    proof["checkpoint"] += "\N{EM DASH} witness AAAAAAAA\n"
    refused("signature was added", with_member(PROOF, canonical(proof)))


def test_damage_to_the_zip_is_refused_or_changes_no_member():
    for place in range(0, len(SEAL), 3):
        refused("", SEAL[:place])
        damaged = SEAL[:place] + bytes([SEAL[place] ^ 0xFF]) + SEAL[place + 1 :]
        try:
            verify(damaged)
        except RefusedError:
            continue
        assert unzip(damaged) == MEMBERS


@pytest.mark.parametrize("stated", [100, 32 << 20, 0xFFFF_FFF0])
def test_a_zip_bomb_is_refused_without_being_inflated(stated):
    bomb = bytearray(with_member(ATTESTATION, bytes(32 << 20)))
    struct.pack_into("<I", bomb, bomb.rindex(ATTESTATION.encode()) - 22, stated)
    tracemalloc.start()
    try:
        refused("(limit|damaged)", bytes(bomb))
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()


def test_only_bounded_compression_is_read():
    refused("compressed", rezip(MEMBERS.items(), zipfile.ZIP_BZIP2))


@pytest.mark.parametrize("outcome", ["fail", "incomplete"])
def test_only_a_pass_is_signed(outcome):
    sealer = Sealer()
    with raises_code("not_sealable", RefusedError, r"the verdict is"):
        sealer.seal(verdict=replace(PASS, outcome=outcome))
    assert sealer.entries == []


@pytest.mark.parametrize(
    "others",
    [
        (),
        (approval("lead"),),
        (approval("owner", digest="e" * 64),),
        (approval("ci"),),
        (approval("developer"),),
        (approval("owner"), approval("auditor", "reject")),
    ],
)
def test_approvals_are_by_distinct_outsiders_for_this_digest(others):
    sealer, verdict = Sealer(), replace(PASS, approvals=ApprovalNeed(2))
    with raises_code("not_sealable", RefusedError, match=r"1 of the 2|rejected"):
        sealer.seal(verdict=verdict, approvals=(approval("lead"), *others))
    assert sealer.entries == []
    enough = (approval("lead"), approval("owner"))
    seal = sealer.seal(verdict=verdict, approvals=enough)
    assert verify(seal, sealer.trust()).approvals == enough


def test_a_draft_is_of_one_manifest_and_finishes_one_way():
    sealer, contents = Sealer(), sealing.contents_of(MANIFEST)
    with raises_code("refused", RefusedError, "manifest.* judged"):
        draft_seal(contents, manifest_of(), sealer.origin, sealer.key, TIME)
    draft = draft_seal(contents, MANIFEST, sealer.origin, sealer.key, TIME)
    wrong = [sealer.log("release.refused", draft.log_details), sealer.log(SEALED)]
    wrong.append(sealer.log(SEALED, draft.log_details, "other"))
    entry = sealer.log(SEALED, {**draft.log_details, "review": "r1"})
    rest = merkle.inclusion_proof(3, 4, sealer.nodes), sealer.checkpoint()
    for other in wrong:
        with raises_code("bad_proof", RefusedError):
            finish_seal(draft, other, *rest)
    assert finish_seal(draft, entry, *rest) == finish_seal(draft, entry, *rest)
    assert verify(finish_seal(draft, entry, *rest), sealer.trust()).checkpoint == rest[1]


def test_a_seal_is_a_baseline_without_keys_unless_it_is_damaged():
    assert unverified_baseline(SEAL, "x") == Baseline(MANIFEST, sealing.FACTS)
    with raises_code("seal_damaged", InputError, match=r"^x: .*changed"):
        unverified_baseline(with_member("facts.json", b"{}"), "x")
    assert is_seal(SEAL[:100])
    assert not is_seal(rezip([("xl/workbook.xml", b"")]))
    assert not is_seal(json.dumps([ATTESTATION]).encode())
