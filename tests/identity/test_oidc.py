"""CI jobs and MCP clients that show a real OpenID provider's tokens."""

import time

import anyio
import httpx2
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey
from mcp import Client
from mcp.client.auth.extensions.client_credentials import ClientCredentialsOAuthProvider
from mcp.client.streamable_http import streamable_http_client
from starlette.routing import Router

from shipseal.client import ci_tokens
from shipseal.errors import ServiceError
from tests.identity.calls import CALLS, assert_turned_away, post, refused, rpc, unsigned
from tests.identity.github import Runner, job_claims
from tests.support import deployment
from tests.support.codes import raises_code
from tests.support.oidc import signing_key
from tests.support.servers import serving

JOB = job_claims("123456")
both = pytest.mark.parametrize("service", CALLS)


def adding(issuer, name, *claims, roles=("record", "review")):
    flags = [f"--role={role}" for role in roles] + [f"--claim={claim}" for claim in claims]
    return "identity", "add", name, "--kind", "service", "--issuer", issuer.url, *flags


@pytest.fixture(scope="module")
def gate(issuer, tmp_path_factory, new_store):
    """As a shared gate is run: nothing is open, and key holders must sign their requests."""
    folder = tmp_path_factory.mktemp("oidc")
    with deployment.served(folder, new_store(), open_calls=False, signed_only=True) as gate:
        (folder / "policy.toml").write_text("[tests]\n")
        gate.ok("policy", "set", "policy.toml")
        gate.ok(*adding(issuer, "ci", "repository_id=123456", "ref=refs/heads/main"))
        yield gate


@pytest.fixture
def job(gate, tmp_path):
    """The settings of a CI job, which has no key and no home."""
    unset = {"SHIPSEAL_KEY": None, "SHIPSEAL_DATABASE_URL": None}
    return unset | {"SHIPSEAL_HOME": tmp_path / "none", "SHIPSEAL_TRUST": gate.trust_file()}


@pytest.fixture
def github(issuer):
    runner = Runner(issuer, JOB)
    with serving(lambda _: Router([runner.route])) as url:
        yield runner, runner.settings(url)


def test_a_github_job_is_given_one_token_for_each_service(gate, job, github):
    runner, settings = github
    review = gate.ok("review", "shop@2.0", *gate.build().flags, env=job | settings)
    assert (review["state"], review["submitter"]["name"]) == ("sealed", "ci")
    assert sorted(runner.audiences) == sorted([gate.reviewer, gate.tools])


def test_a_github_job_renews_its_token(gate, job, github, monkeypatch):
    runner, settings = github
    monkeypatch.setattr(ci_tokens, "REUSE_SECONDS", 0)
    gate.ok("record", "shop@2.1", *gate.build().flags, env=job | settings)
    assert runner.audiences.count(gate.tools) > 1


def test_a_gate_that_the_job_runs_for_itself_takes_the_homes_key(embedded, github):
    runner, settings = github
    assert embedded.ok("identity", "list", env=settings | {"SHIPSEAL_KEY": None})["identities"]
    assert runner.audiences == []


def test_a_job_that_cannot_get_a_token_is_told_why(gate, job, github):
    assert "id-token: write" in refused(gate, "list", env=job | {"GITHUB_ACTIONS": "true"})
    assert "id_tokens" in refused(gate, "list", env=job | {"GITLAB_CI": "true"})
    stale = job | github[1] | {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "an-old-secret"}
    said = refused(gate, "list", env=stale)
    assert ("answered 401" in said, "an-old-secret" in said) == (True, False)
    assert "one line" in refused(gate, "list", code=2, env=job | {"SHIPSEAL_TOKEN": "a\nb"})


def test_a_gitlab_job_shows_each_service_the_token_that_is_addressed_to_it(gate, issuer, job):
    gate.ok(*adding(issuer, "pipeline", "project_id=20", "ref_protected=true"))
    claims = {"sub": "project_path:example/shop:ref_type:branch:ref:main", "project_id": 20}
    own, tools, branch = (
        issuer.token(url, seconds=3_600, ref_protected=protected, **claims)
        for url, protected in (
            (gate.reviewer, "true"),
            (gate.tools, True),
            (gate.reviewer, "false"),
        )
    )
    command, job = ("review", "shop@3.0", *gate.build().flags), job | {"GITLAB_CI": "true"}
    refused(gate, *command, env=job | {"SHIPSEAL_TOKEN": own})
    refused(gate, *command, env=job | {"SHIPSEAL_TOKEN": branch, "SHIPSEAL_TOOLS_TOKEN": tools})
    review = gate.ok(*command, env=job | {"SHIPSEAL_TOKEN": own, "SHIPSEAL_TOOLS_TOKEN": tools})
    assert review["recordings"][0]["by"]["name"] == "pipeline"


@both
@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"seconds": -60}, "ExpiredTokenError"),
        ({"nbf": 2**32}, "InvalidClaimError nbf"),
        ({"iat": 2**32}, "InvalidClaimError iat"),
        ({"exp": None}, "MissingClaimError"),
        ({"seconds": 90_000}, "lives too long"),
        ({"aud": "https://other.example"}, "another service"),
        ({"aud": []}, "InvalidClaimError aud"),
        ({"iss": "not an issuer"}, "no identity names"),
        ({"repository_id": "654321"}, "0 identities"),
        ({"repository_id": ["1234", "56"]}, "0 identities"),
        ({"ref": "refs/pull/7/merge"}, "0 identities"),
        ({"act": {"sub": "an-agent"}}, "acts for someone"),
    ],
)
def test_a_bad_token_of_the_provider_is_turned_away(gate, issuer, logged, service, wrong, reason):
    token = issuer.token(getattr(gate, service), **JOB | wrong)
    assert_turned_away(gate, service, token, logged, reason)


@both
def test_a_token_is_for_one_service(gate, issuer, logged, service):
    assert CALLS[service](gate, issuer.token([f"{getattr(gate, service)}/"], **JOB)).is_success
    token = issuer.token([gate.reviewer, gate.tools], **JOB)
    assert_turned_away(gate, service, token, logged, "another service")


@both
def test_only_the_providers_key_with_a_pinned_algorithm_counts(gate, issuer, logged, service):
    own, now = issuer.keys[0], int(time.time())
    claims = JOB | {"iss": issuer.url, "aud": getattr(gate, service), "iat": now, "exp": now + 60}

    def signed(algorithm, key):
        return jwt.encode({"alg": algorithm, "kid": own.kid}, claims, key, [algorithm])

    assert CALLS[service](gate, signed("RS256", own)).is_success
    for token, reason in (
        (unsigned({"kid": own.kid}, claims), "not valid"),
        (signed("HS256", OctKey.import_key(own.as_dict()["n"])), "not valid"),
        (signed("RS512", RSAKey.import_key(own.as_pem(private=True))), "not valid"),
        (signed("RS256", signing_key()), "BadSignatureError"),
    ):
        assert_turned_away(gate, service, token, logged, reason)


def test_nothing_is_fetched_from_an_issuer_that_no_identity_names(served, issuer, logged):
    asked = issuer.times_asked("/.well-known/openid-configuration")
    for service in CALLS:
        token = issuer.token(getattr(served, service), **JOB)
        assert_turned_away(served, service, token, logged, "no identity names")
    assert issuer.times_asked("/.well-known/openid-configuration") == asked

    metadata = served.tools.replace("/mcp", "/.well-known/oauth-protected-resource")
    assert "authorization_servers" not in httpx2.get(metadata, trust_env=False).json()


def test_removal_takes_effect_while_the_token_still_holds(gate, issuer, logged):
    gate.ok(*adding(issuer, "brief", "repository_id=7"))
    token = issuer.token(gate.reviewer, **job_claims("7"))
    assert CALLS["reviewer"](gate, token).is_success
    gate.ok("identity", "remove", "brief")
    assert_turned_away(gate, "reviewer", token, logged, "0 identities")


def test_a_token_names_one_identity_or_none(gate, issuer, logged):
    wide = adding(issuer, "wide", "repository_id=123456")
    assert "ci (tenant default)" in refused(gate, *wide, code=1, error="refused")
    gate.ok(*adding(issuer, "nightly", "event_name=schedule"))
    token = issuer.token(gate.reviewer, **JOB | {"event_name": "schedule"})
    assert_turned_away(gate, "reviewer", token, logged, "2 identities")


def test_an_address_counts_only_once_the_provider_has_verified_it(gate, issuer, logged):
    gate.ok(*adding(issuer, "mailed", email := "email=lead@example.org"))
    claims = dict([email.split("=")])
    token = issuer.token(gate.reviewer, **claims)
    assert_turned_away(gate, "reviewer", token, logged, "0 identities")
    token = issuer.token(gate.reviewer, email_verified=True, **claims)
    assert CALLS["reviewer"](gate, token).is_success


def test_roles_come_from_the_store_whatever_the_token_says(gate, issuer):
    boasts = {"scope": "admin", "roles": ["admin"], "tenant": "other", "kind": "person"}
    headers = {"authorization": f"Bearer {issuer.token(gate.reviewer, **JOB, **boasts)}"}
    with gate.http(None) as http:
        me = http.get("/api/me", headers=headers).json()
        assert (me["kind"], me["tenant"]) == ("service", "default")
        assert http.get("/api/identities", headers=headers).status_code == 403


def test_the_tools_challenge_as_the_mcp_specification_says(gate, issuer):
    address = gate.tools.replace("/mcp", "/.well-known/oauth-protected-resource/mcp")
    pointer = f'resource_metadata="{address}"'
    metadata = httpx2.get(address, trust_env=False).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (gate.tools, [issuer.url])

    call = rpc(
        "tools/call", {"name": "review_release", "arguments": {"service": "s", "version": "1"}}
    )
    reader = gate.token(gate.identity("agent", "read"), gate.tools)
    for token, status, details in (
        (None, 401, ""),
        ("junk", 401, 'error="invalid_token", '),
        (reader, 403, 'error="insufficient_scope", scope="review", '),
    ):
        reply = post(gate.tools, token, json=call)
        challenge = f'Bearer realm="shipseal", {details}{pointer}'
        assert (reply.status_code, reply.headers["www-authenticate"]) == (status, challenge)
    in_query = f"{gate.tools}?access_token={gate.token(audience=gate.tools)}"
    assert post(in_query, None, json=call).status_code == 401


class _NoStorage:
    async def get_tokens(self):
        return None

    get_client_info = get_tokens

    async def set_tokens(self, _):
        pass

    set_client_info = set_tokens


def test_the_official_mcp_client_finds_the_provider_by_itself(gate, issuer):
    gate.ok(*adding(issuer, "assistant", f"sub={issuer.client_id}", "client_id=shipseal"))

    async def read():
        auth = ClientCredentialsOAuthProvider(
            gate.tools,
            _NoStorage(),
            issuer.client_id,
            issuer.client_secret,
            token_endpoint_auth_method="client_secret_post",
            issuer=issuer.url,
        )
        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(gate.tools, http_client=http)) as client,
        ):
            return (await client.read_resource("runbook://release-policy")).contents[0].text

    assert anyio.run(read) == "[tests]\n"


@pytest.mark.anyio
async def test_githubs_token_service_may_fail_for_a_while(github, monkeypatch):
    runner, settings = github
    monkeypatch.setattr(ci_tokens, "REUSE_SECONDS", 0)
    monkeypatch.setattr(ci_tokens, "RETRY_PAUSES", (0, 0))
    job = ci_tokens.GitHubJob(
        *(settings[f"ACTIONS_ID_TOKEN_REQUEST_{n}"] for n in ("URL", "TOKEN"))
    )
    runner.failures = 2
    first = await job.token("https://reviewer.example.org")
    runner.failures = 10
    assert await job.token("https://reviewer.example.org") == first
    with raises_code("identity_provider", ServiceError, " 503 "):
        await job.token("https://tools.example.org")
    assert runner.failures == 6


def test_a_job_that_an_outsider_can_cause_needs_an_identity_that_asks_for_it(gate, issuer, logged):
    for event in ("pull_request_target", "workflow_run", "issue_comment"):
        token = issuer.token(gate.reviewer, **JOB | {"event_name": event})
        assert_turned_away(gate, "reviewer", token, logged, f"a {event} job")
    gate.ok(*adding(issuer, "ci", "repository_id=123456", "event_name=issue_comment"))
    assert CALLS["reviewer"](gate, token).is_success


def test_whoever_started_the_run_is_an_author(gate, job, github):
    flags = (*gate.build().flags, "--link", "ticket=https://example.org/1", "--author", "Writer")
    review = gate.ok("review", "shop@2.9", *flags, env=job | github[1])
    assert review["authors"] == [
        {"name": "Pusher", "known_from": "run"},
        {"name": "Writer", "known_from": "named"},
    ]
    assert review["links"] == [{"key": "ticket", "url": "https://example.org/1"}]


def test_an_issuer_may_have_an_audience_of_its_own(gate, issuer, logged):
    claims = ("realm_access.roles=release", "groups=/ops", "azp=cli")
    gate.ok(*adding(issuer, "realm", *claims), "--audience", "gate")
    held = {
        "sub": "1",
        "realm_access": {"roles": ["x", "release"]},
        "groups": ["/a", "/ops"],
        "azp": "cli",
    }
    assert CALLS["reviewer"](gate, issuer.token(["gate", "account"], **held)).is_success
    assert_turned_away(gate, "reviewer", issuer.token("account", **held), logged, "another service")
    for wrong in ({"groups": ["/ops/x"]}, {"azp": "other"}, {"realm_access": {"roles": []}}):
        token = issuer.token("gate", **held | wrong)
        assert_turned_away(gate, "reviewer", token, logged, "0 identities")

    gate.ok(*adding(issuer, "directory", "oid=7"), "--audience", "app-id")
    assert CALLS["reviewer"](
        gate, issuer.token("app-id", sub="2", oid="7", azp="app-id")
    ).is_success
    for audience, client in (
        ("app-id", {"azp": "b"}),
        ("app-id", {"appid": "b"}),
        (["app-id", "b"], {}),
    ):
        token = issuer.token(audience, sub="2", oid="7", **client)
        assert_turned_away(gate, "reviewer", token, logged, "issued to the client")
