"""Discovery, and how an issuer's keys are kept, renewed and done without."""

import pytest
from joserfc import jwt
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route, Router

from shipseal.client import issuers
from shipseal.errors import ServiceError
from shipseal.limits import LIMITS
from shipseal.server.middleware.issuer_keys import IssuerKeys
from tests.identity.calls import assert_turned_away, record
from tests.support.codes import raises_code
from tests.support.oidc import signing_key
from tests.support.servers import free_port, serving

DISCOVERY = "/.well-known/openid-configuration"


class Clock:
    now = 0

    def __call__(self):
        return self.now


class Plain:
    """An issuer as CI systems have them, with no endpoint but its keys. It can be made to fail."""

    def __init__(self):
        self.keys = [signing_key("ES256").as_dict(private=False)]
        self.changed, self.answer, self.asked = {}, None, 0

    def app(self, url):
        self.url = url

        def discovery(_):
            self.asked += 1
            return self.answer or JSONResponse(
                {"issuer": url, "jwks_uri": f"{url}/keys"} | self.changed
            )

        keys = Route("/keys", lambda _: JSONResponse({"keys": self.keys}))
        return Router([Route(DISCOVERY, discovery), keys])


@pytest.fixture
def plain():
    with serving((issuer := Plain()).app):
        yield issuer


def name(gate, url):
    flags = ("--kind", "service", "--role", "record", "--issuer", url, "--claim", "sub=job")
    gate.ok("identity", "add", "ci", *flags)


def test_a_service_keeps_the_keys_and_follows_a_rotation_at_once(served, issuer, logged):
    name(served, issuer.url)
    old = issuer.token(served.reviewer, sub="job")
    assert all(record(served, old).is_success for _ in range(3))
    assert issuer.times_asked() == 1

    issuer.rotate("ES256", keep_old=False)
    assert record(served, issuer.token(served.reviewer, sub="job")).is_success
    assert issuer.times_asked() == 2
    assert_turned_away(served, "reviewer", old, logged, "InvalidKeyIdError")


def test_an_issuer_that_is_down_admits_nobody_and_only_the_log_says_why(
    served, issuer, plain, logged
):
    name(served, plain.url)
    plain.answer, before = Response(status_code=502), served.state()
    reply = record(served, issuer.token(served.reviewer, sub="job", iss=plain.url))
    assert (reply.status_code, plain.url in reply.text) == (503, False)
    assert any("answered 502" in line.get("reason", "") for line in logged())
    assert served.state() == before


def test_one_issuers_key_does_not_sign_for_another(served, issuer, plain, logged):
    name(served, issuer.url)
    name(served, plain.url)
    token = issuer.token(served.reviewer, sub="job", iss=plain.url)
    assert_turned_away(served, "reviewer", token, logged, "InvalidKeyIdError")


@pytest.mark.anyio
async def test_unknown_key_ids_cause_one_fetch_in_each_pause(plain):
    keys = IssuerKeys(plain.url, "reviewer", clock := Clock())
    for number in range(20):
        await keys.current(f"unknown-{number}")
    assert plain.asked == 2
    clock.now += LIMITS.issuer_pause_seconds
    for number in range(20):
        await keys.current(f"unknown-{number}")
    assert plain.asked == 3


@pytest.mark.anyio
async def test_a_withdrawn_key_is_dropped_when_the_keys_grow_old(plain):
    keys, key_id = IssuerKeys(plain.url, "reviewer", clock := Clock()), plain.keys[0]["kid"]
    assert await keys.current(key_id)
    plain.keys = []
    clock.now += LIMITS.issuer_keys_seconds
    assert await keys.current(key_id)
    clock.now += 1
    assert not await keys.current(key_id)


@pytest.mark.anyio
async def test_kept_keys_outlast_a_short_outage_but_not_a_long_one(plain):
    keys, key_id = IssuerKeys(plain.url, "reviewer", clock := Clock()), plain.keys[0]["kid"]
    await keys.current(key_id)
    plain.answer = Response(status_code=503)
    clock.now += LIMITS.issuer_outage_seconds
    assert await keys.current(key_id)
    clock.now += 1
    with raises_code("unavailable", ServiceError, "issuer"):
        await keys.current(key_id)
    assert plain.asked == 2

    plain.answer = None
    clock.now += LIMITS.issuer_pause_seconds
    assert await keys.current(key_id)


def test_what_is_not_this_issuers_own_small_document_is_refused(plain):
    def fails(said, *, answer=None, **changed):
        plain.answer, plain.changed = answer, changed
        with raises_code("identity_provider", issuers.IssuerError, said):
            issuers.published_keys(issuers.discover(plain.url))

    fails("calls itself", issuer=f"{plain.url}/")
    fails("no web address", jwks_uri="keys")
    fails("no usable keys", jwks_uri=plain.url + DISCOVERY)
    fails("answered 307", answer=RedirectResponse(f"{plain.url}/keys"))
    fails("no OpenID Connect answer", answer=Response("<html>"))
    fails("too much", answer=Response(" " * (LIMITS.issuer_reply_bytes + 1)))


@pytest.mark.parametrize("keys_at", ["http://id.example/keys", "https://127.0.0.1/keys"])
def test_a_remote_issuers_keys_come_neither_in_clear_nor_from_this_machine(monkeypatch, keys_at):
    document = issuers.Endpoints("https://id.example", keys_at)
    monkeypatch.setattr(issuers, "fetch", lambda *_: document)
    with raises_code(
        "identity_provider", issuers.IssuerError, f"{keys_at.removesuffix('/keys')}, .*https"
    ):
        issuers.discover(document.issuer)


@pytest.mark.anyio
async def test_a_new_key_under_the_old_id_is_fetched_once_in_each_pause(plain):
    def signed():
        key = signing_key("ES256")
        claims = {"iss": plain.url, "sub": "job", "aud": "gate", "iat": 0, "exp": 60}
        token = jwt.encode({"alg": "ES256", "kid": "same"}, claims, key)
        return token, [key.as_dict(private=False) | {"kid": "same"}]

    keys = IssuerKeys(plain.url, "reviewer", Clock())
    for _ in range(2):
        token, plain.keys = signed()
        assert (await keys.verify(token, "same", 1))["sub"] == "job"
    for _ in range(5):
        with pytest.raises(issuers.WrongKeyError):
            await keys.verify(signed()[0], "same", 1)
    assert plain.asked == 2


def test_a_socks_proxy_in_the_environment_is_usable(monkeypatch):
    monkeypatch.setenv("https_proxy", f"socks5://127.0.0.1:{free_port()}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    # The proxy is a closed port, so nothing leaves this machine.
    with raises_code(
        "identity_provider", issuers.IssuerError, r"reached.* https://issuer\.invalid"
    ):
        issuers.discover("https://issuer.invalid")
