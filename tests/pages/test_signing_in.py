"""Links, sessions, and sign-in at a real OpenID provider."""

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from shipseal.errors import InputError
from shipseal.gate.access import identities, sessions
from shipseal.gate.admin import keys
from shipseal.model.identity import Provider
from shipseal.server.pages import page_routes
from shipseal.settings import Settings
from shipseal.trust.keys import SigningKey
from shipseal.trust.links import sign_in_link
from shipseal.trust.tokens import issue_grant, issue_token
from tests.pages.office import form, open_office, plain_client, text
from tests.support.codes import raises_code


def signed_in(client):
    return client.get("/").status_code == 200


def test_a_link_survives_being_opened_and_works_once(office):
    link, first, second = office.link("approver"), office.client(), office.client()
    second.get(link)
    assert not signed_in(second)
    fields = form(first.get(link))
    cookie = first.post("/sign-in/link", data=fields).headers["set-cookie"]
    assert signed_in(first)
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert "has been used" in text(second.get(link))
    assert second.post("/sign-in/link", data=fields).status_code == 403
    assert not signed_in(second)


def test_no_other_token_is_a_link(office):
    key, pages, now = office.keys["approver"], f"{office.url}/ui", sessions.seconds(office.gate)
    grant = issue_grant(key, "pipeline", now, 60)
    tokens = {
        "none": "",
        "a bearer token": issue_token(key, office.url, now),
        "another reviewer's": issue_token(key, "https://other.example/ui", now),
        "a stranger's": issue_token(SigningKey.generate(), pages, now),
        "expired": issue_token(key, pages, now - 400),
        "long-lived": issue_token(key, pages, now, seconds=3_000),
        "delegated": issue_token(office.keys["pipeline"], pages, now, grants=(grant,)),
    }
    client = office.client()
    for kind, token in tokens.items():
        assert client.post("/sign-in/link", data={"token": token}).status_code == 403, kind
    assert not signed_in(client)


@pytest.mark.parametrize("target", ["https://other.example/", "//other.example", "/\r\nX: y"])
def test_signing_in_leads_nowhere_but_to_the_pages(office, target):
    client = office.client()
    fields = form(client.get(office.link("approver"))) | {"next": target}
    assert client.post("/sign-in/link", data=fields).headers["location"].startswith("/ui/")


def test_the_sign_in_page_puts_only_a_reviews_id_into_its_command(office):
    review, client = office.review("shop@1.0.0"), office.client()
    assert text(client.get(f"/reviews/{review}", follow_redirects=True)).endswith(review)
    assert text(client.get("/sign-in", params={"next": "/reviews/1; true"})).endswith(office.url)


def test_signing_out_ends_every_copy_of_the_session(office):
    client, copy = office.client("approver"), office.client()
    copy.cookies = client.cookies
    assert signed_in(copy)
    client.post("/sign-out", data=form(client.get("/")))
    assert not signed_in(copy)


def test_a_session_ends_after_eight_hours(office):
    client = office.client("approver")
    office.let_pass(hours=7, minutes=55)
    assert signed_in(client)
    office.let_pass(minutes=6)
    assert not signed_in(client)


def test_a_session_ends_with_its_identity_though_the_name_comes_back(office):
    client = office.client("approver")
    identities.remove(office.gate, office.caller("owner"), "approver")
    office.add("approver", "approve")
    assert not signed_in(client)


def test_rotating_the_card_key_ends_every_session(office):
    client = office.client("approver")
    keys.rotate(office.gate, office.caller("owner"), "card")
    assert not signed_in(client)
    assert signed_in(office.client("approver"))


def test_a_cookie_cannot_be_pieced_together(office):
    ((name, mine),), ((_, owners),) = (
        office.client(who).cookies.items() for who in ("approver", "owner")
    )
    client = office.client()
    client.headers["cookie"] = f"{name}={owners.rpartition('.')[0]}.{mine.rpartition('.')[2]}"
    assert not signed_in(client)


def test_behind_a_proxy_links_and_cookies_follow_the_public_address(office):
    public = "https://gate.example/releases"
    app = Starlette(routes=page_routes(office.gate, public))
    client = TestClient(app, "https://gate.example", follow_redirects=False)
    link = sign_in_link(office.keys["approver"], public, sessions.seconds(office.gate))
    fields = form(client.get(link.replace("/releases/ui", "/ui")))
    reply = client.post("/ui/sign-in/link", data=fields, headers={"origin": "https://gate.example"})
    assert reply.headers["location"] == "/releases/ui/"
    assert reply.headers["set-cookie"].startswith("__Host-")
    assert "Secure" in reply.headers["set-cookie"]
    assert 'href="/releases/ui/reviews"' in client.get("/ui/").text


def test_a_provider_that_is_half_set_up_stops_the_start(office, monkeypatch):
    monkeypatch.setenv("SHIPSEAL_OIDC_CLIENT_ID", "shipseal")
    monkeypatch.setattr(office.gate.keyring.home, "settings", Settings.read())
    with raises_code("invalid", InputError, "OpenID Connect.* partly"):
        page_routes(office.gate, office.url)


@pytest.fixture
def visit_provider(issuer, tmp_path, monkeypatch):
    """Gives a client, and the address to which the provider sends it back."""
    monkeypatch.setenv("SHIPSEAL_OIDC_ISSUER", issuer.url)
    monkeypatch.setenv("SHIPSEAL_OIDC_CLIENT_ID", issuer.client_id)
    monkeypatch.setenv("SHIPSEAL_OIDC_CLIENT_SECRET", issuer.client_secret)
    with open_office(tmp_path / "home") as office:
        office.add("lead", "approve", provider=Provider(issuer.url, {"email": "lead@example.org"}))
        callback = f"{office.url}/ui/sign-in/callback"

        def visit(person, **changed):
            issuer.expect(callback, person)
            client = office.client()
            url = client.get("/sign-in/oidc").next_request.url.copy_merge_params(changed)
            while not str(url).startswith(callback):
                url = client.get(url).next_request.url
            return client, url

        yield visit
    issuer.userinfo = None


LEAD = {"sub": "4711", "email": "lead@example.org", "email_verified": True}


def test_sign_in_goes_on_after_the_provider_changes_its_key(issuer, visit_provider):
    for algorithm in ("ES256", "RS256"):
        issuer.rotate(algorithm, keep_old=False)
        client, back = visit_provider(LEAD)
        assert "lead Sign out" in text(client.get(back, follow_redirects=True))


@pytest.mark.parametrize(
    ("person", "changed", "said"),
    [
        (None, {}, "refused the sign-in: access_denied"),
        (None, {"state": "another"}, "not completed"),
        (LEAD, {"state": "another"}, "not completed"),
        (LEAD, {"nonce": "another"}, "not completed"),
        (LEAD, {"code_challenge": "A" * 43}, "invalid_grant (grant request is invalid)"),
        (LEAD | {"email": "other@example.org"}, {}, "sub=4711"),
        (LEAD | {"email_verified": False}, {}, "matches no"),
        ({"sub": "4711", "email": LEAD["email"]}, {}, "matches no"),
    ],
)
def test_a_sign_in_that_proves_nothing_is_refused(visit_provider, person, changed, said):
    client, back = visit_provider(person, **changed)
    assert said in text(client.get(back))
    assert not signed_in(client)


@pytest.mark.parametrize(
    ("at_userinfo", "said"),
    [
        (LEAD, "lead Sign out"),
        (LEAD | {"email_verified": False}, "matches no"),
        (LEAD | {"sub": "another"}, "not completed"),
        ("not an object", "matches no"),
    ],
)
def test_userinfo_is_asked_if_the_id_token_does_not_vouch_for_the_address(
    issuer, visit_provider, at_userinfo, said
):
    issuer.userinfo = at_userinfo
    client, back = visit_provider({"sub": "4711", "email": LEAD["email"]})
    assert said in text(client.get(back, follow_redirects=True))


def test_a_sign_in_cannot_be_finished_in_another_browser(visit_provider):
    _, back = visit_provider(LEAD)
    reply = plain_client().get(back)
    assert reply.status_code == 403
    assert "session" not in reply.headers["set-cookie"]
