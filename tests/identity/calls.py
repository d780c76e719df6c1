"""One call to each service that a good token would be given, with a token of the test's choice."""

import base64
import json

import httpx2

from tests.identity.subjects import message, recording
from tests.support.waiting import eventually


def rpc(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def post(url, token, **options):
    headers = {
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
        "a2a-version": "1.0",
    }
    if token is not None:
        headers["authorization"] = f"Bearer {token}"
    return httpx2.post(url, headers=headers, trust_env=False, verify=False, timeout=120, **options)


def record_body(service="shop", version="1.0"):
    return json.dumps(rpc("SendMessage", {"message": message(*recording(service, version))}))


def record(gate, token):
    return post(gate.reviewer, token, content=record_body())


def read_policy(gate, token):
    return post(gate.tools, token, json=rpc("resources/read", {"uri": "runbook://release-policy"}))


CALLS = {"reviewer": record, "tools": read_policy}


def unsigned(header, claims):
    parts = (json.dumps(each).encode() for each in (header | {"alg": "none"}, claims))
    return b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts).decode() + "."


def assert_turned_away(gate, service, token, logged, reason):
    """With the fixed words, with the reason in the log alone, and with nothing changed."""
    before = gate.state()
    reply = CALLS[service](gate, token)
    assert (reply.status_code, reply.json()["error"]) == (401, "a valid token is required")
    assert 'error="invalid_token"' in reply.headers["www-authenticate"]
    assert reason not in reply.text
    assert gate.state() == before

    # The line is written after the answer.
    trace = reply.json()["trace_id"]
    lines = eventually(
        lambda: [e for e in logged() if e["trace_id"] == trace and "refusal" in e], 30
    )
    assert reason in lines[0]["refusal"]
    assert token not in str(logged())


def refused(gate, *args, code=5, error="", **options):
    """What a command says that must fail, with any `error` as its code, and change nothing."""
    before = gate.state()
    result = gate.run(*args, *(["--json"] if error else []), **options)
    assert result.code == code, result.out + result.err
    if error:
        assert result.json["code"] == error, result.err
    assert gate.state() == before
    return result.err
