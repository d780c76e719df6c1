"""Authors cannot approve, groups must, and parts of an identity can be removed alone."""

import itertools
import random
import re
from collections import Counter

import pytest
from msgspec.structs import replace

from shipseal.errors import (
    DeniedError,
    InputError,
    NotFoundError,
    RefusedError,
    UnauthenticatedError,
)
from shipseal.gate.access import authentication, identities, sessions
from shipseal.gate.admin import log
from shipseal.messages.api import GrantRevocation, IdentityParts, NewIdentity
from shipseal.model.duties import Approver, Author, Barred, Link, empty_seats
from shipseal.model.identity import Provider, Right
from shipseal.seal.contents import check_sealable
from shipseal.trust.keys import SigningKey
from shipseal.trust.tokens import issue_grant, issue_token
from tests.support.codes import raises_code

TWO = "[tests]\n[approvals]\nrequired = 2\n"


def give(desk, name, **more):
    new = NewIdentity(name=name, kind="person", rights=(), **more)
    return identities.add(desk.gate, desk.caller("owner"), new)


def take(desk, name, **parts):
    return identities.remove_parts(desk.gate, desk.caller("owner"), name, IdentityParts(**parts))


def waiting(desk, **fields):
    return desk.review("shop@1.0", **fields)


@pytest.mark.parametrize(
    "author",
    [
        "ANN",
        "Someone <Work@Example.org>",
        "12+ann-gh@users.noreply.github.com",
        "ann@users.noreply.github.com",
        "sso@example.org",
    ],
)
def test_an_author_cannot_approve_under_any_of_their_names(desk, author):
    provider = Provider("https://id.example.org", {"email": "SSO@example.org"})
    give(desk, "ann", aliases=("work@example.org", "Ann-GH"), provider=provider)
    review = waiting(desk, authors=(Author(author, "commit"),))
    assert desk.view(review).barred == (Barred("ann", f"wrote the commit (as {author})"),)
    with raises_code("own_release", DeniedError, re.escape(author)):
        desk.decide(review, "ann")
    assert desk.view(review).decisions == ()
    assert desk.decide(review, "ben") == "sealed"
    assert desk.seal(review).provenance.authors == (Author(author, "commit"),)


def test_a_later_build_does_not_shed_an_author(desk):
    desk.record("shop@1.0", authors=tuple(map(Author, ("ann", "ben", "approver"))))
    seen = desk.view(waiting(desk))
    assert (seen.approvers, seen.shortfall) == ((), "Nobody can approve it.")


def test_a_recorder_for_staging_bars_nobody_in_production(desk):
    desk.policy(TWO, "staging")
    desk.add("trial", Right("record", (), ("staging",)), kind="service")
    production, staging = waiting(desk), desk.review("shop@1.0", environment="staging")
    desk.record("shop@1.0", by="trial", authors=(Author("ann"),))
    assert [len(desk.view(each).barred) for each in (production, staging)] == [0, 1]


@pytest.mark.parametrize("later", ["alias", "author"])
def test_an_approval_lapses_once_its_giver_turns_out_to_be_an_author(desk, later):
    desk.policy(TWO)
    review = waiting(desk, authors=(Author("dev@example.org"),))
    desk.decide(review, "ann")
    if later == "alias":
        give(desk, "ann", aliases=("Dev@example.org",))
    else:
        desk.record("shop@1.0", authors=(Author("ann"),))
    desk.work()
    assert [each.status for each in desk.view(review).decisions] == ["lapsed"]
    assert desk.decide(review, "ben") == "needs_approval"


def test_each_group_needs_a_person_of_its_own_and_replay_checks_that(desk):
    desk.policy("[tests]\n[approvals]\nfrom = { security = 1, legal = 1 }\n")
    give(desk, "ann", groups=("legal", "security"))
    review = waiting(desk, links=(Link("ticket", "https://example.org/1"),))
    assert desk.view(review).shortfall == "Nobody can give these approvals: 1 from security."
    assert desk.decide(review, "ann") == desk.decide(review, "ben") == "needs_approval"
    assert "Still missing: 1 from security." in desk.view(review).message

    give(desk, "ben", groups=("legal",), aliases=("b@example.org",))
    desk.work()
    sealed = desk.seal(review)
    ann, ben = sealed.provenance.approvers
    assert ben == Approver("ben", ("legal",), ("b@example.org",))
    assert sealed.provenance.links == (Link("ticket", "https://example.org/1"),)
    for wrong in ({"approvers": (ann,)}, {"authors": (Author("B@example.org"),)}):
        with raises_code("not_sealable", RefusedError, "approvals"):
            check_sealable(sealed.verdict, sealed.approvals, replace(sealed.provenance, **wrong))


def test_a_seal_does_not_cover_a_group_that_the_policy_asks_for_later(desk):
    assert desk.decide(waiting(desk), "ann") == "sealed"
    desk.policy("[tests]\n[approvals]\nfrom = { security = 1 }\n")
    assert desk.view(desk.review("shop@1.0")).state == "needs_approval"


def test_seats_are_filled_as_well_as_any_seating_fills_them():
    chance = random.Random(1)
    for _ in range(200):
        wanted = {group: chance.randint(1, 2) for group in "abc"}
        people = [chance.sample("abcd", chance.randint(1, 3)) for _ in range(chance.randint(0, 5))]
        best = min((Counter(wanted) - Counter(way)).total() for way in itertools.product(*people))
        assert sum(empty_seats(wanted, people).values()) == best


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "https://a:b@example.org/", "//example.org", ""]
)
def test_a_link_is_a_web_address(desk, url):
    with raises_code("invalid", InputError, "ticket.* https"):
        desk.record("shop@1.0", links=(Link("ticket", url),))


def caller_of(desk, key, *grants):
    now = sessions.seconds(desk.gate)
    token = issue_token(key, "gate", now, grants=grants)
    with desk.gate.database.read() as db:
        return authentication.authenticate(db, token, ["gate"], now, via_reviewer=False)[0]


def test_one_key_is_removed_with_its_sessions_and_the_rest_stays(desk):
    old, new = desk.keys["ann"], SigningKey.generate()
    with raises_code("refused", RefusedError, "ann .*credential"):
        take(desk, "ann", keys=(old.public.id,))
    cookie = sessions.begin(desk.gate, caller_of(desk, old))
    give(desk, "ann", public_key=new.public.pem, groups=("a", "b"), aliases=("x",))
    assert sessions.resume(desk.gate, cookie)
    with raises_code("not_found", NotFoundError, "key of"):
        take(desk, "ann", keys=("",))
    take(desk, "ann", keys=(old.public.id[:8],), groups=("a",))
    with pytest.raises(UnauthenticatedError):
        caller_of(desk, old)
    with pytest.raises(UnauthenticatedError):
        sessions.resume(desk.gate, cookie)
    assert caller_of(desk, new).identity.groups == ("b",)
    assert log.check_log(desk.gate, desk.caller("owner"), "")


def test_the_last_admin_keeps_the_role(desk):
    with raises_code("refused", RefusedError, "owner .*admin"):
        take(desk, "owner", roles=("admin",))


def test_one_grant_ends_and_another_stays(desk):
    now, key = sessions.seconds(desk.gate), desk.keys["pipeline"]
    ended, kept = (issue_grant(desk.keys["ann"], "pipeline", now, 600) for _ in range(2))
    with pytest.raises(DeniedError):
        identities.revoke_grant(desk.gate, desk.caller("ben"), GrantRevocation(grant=ended))
    assert caller_of(desk, key, ended)
    identities.revoke_grant(desk.gate, desk.caller("ann"), GrantRevocation(grant=ended))
    with pytest.raises(UnauthenticatedError):
        caller_of(desk, key, ended)
    assert caller_of(desk, key, kept).actor.acts_for == ("ann",)
    assert log.check_log(desk.gate, desk.caller("owner"), "")
