"""The integrity exchange from a client that has nothing but HTTP, and no token."""

import json
import socket
from urllib.parse import urlsplit

import pytest

from tests.protocols.clients import CARD, DIGEST, ITEMS


def rpc(http, url, method, params, **headers):
    call = {"jsonrpc": "2.0", "id": "1", "method": method, "params": params}
    return http.post(url, json=call, headers=headers).json()


def send(http, text):
    """As a client of 0.3 does, whose messageId never changes."""
    message = {"messageId": "same", "role": "user", "parts": [{"kind": "text", "text": text}]}
    task = rpc(http, http.get(CARD).json()["url"], "message/send", {"message": message})["result"]
    assert (task["kind"], task["status"]["state"]) == ("task", "completed")
    (reply,) = task["history"]
    assert (reply["role"], reply["parts"]) == ("agent", task["artifacts"][0]["parts"])
    return task["id"], json.loads(reply["parts"][0]["text"])


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
@pytest.mark.parametrize(
    "accept", ["*/*", "application/json", "application/json, text/event-stream"]
)
def test_initialize_then_build_manifest(gate, revision, accept):
    hello = {
        "protocolVersion": revision,
        "capabilities": {},
        "clientInfo": {"name": "plain", "version": "1"},
    }
    call = {"name": "build_manifest", "arguments": {"items": ITEMS}}
    with gate.http(None) as http:
        started = rpc(http, gate.tools, "initialize", hello, accept=accept)["result"]
        built = rpc(http, gate.tools, "tools/call", call, accept=accept)["result"]
    assert started["protocolVersion"] == revision
    assert json.loads(built["content"][0]["text"])["sha256"] == DIGEST


def test_each_message_is_answered_afresh_though_its_id_repeats(gate):
    before = gate.state()
    with gate.http(None) as http:
        call = {"name": "build_manifest", "arguments": {"items": ITEMS}}
        text = rpc(http, gate.tools, "tools/call", call)["result"]["content"][0]["text"]
        texts = (text, text.replace("2026.10.0", "2026.10.1"), "{}", text)
        ids, (good, altered, malformed, again) = zip(
            *(send(http, each) for each in texts), strict=True
        )
    digests = {"received_sha256": DIGEST, "recomputed_sha256": DIGEST}
    assert good == again == {"count": 3, **digests, "verified": True}
    assert (altered["verified"], altered["received_sha256"]) == (False, DIGEST)
    assert (malformed["verified"], set(malformed)) == (False, {"error", "verified"})
    assert len(set(ids)) == len(texts)
    assert gate.state() == before


def test_an_unknown_method_is_not_found(gate):
    with gate.http(None) as http:
        for url in (gate.tools, http.get(CARD).json()["url"]):
            reply = rpc(http, url, "no/such", {})
            assert (reply["id"], reply["error"]["code"]) == ("1", -32601)


def test_headers_that_never_end_are_cut_off(single):
    address = urlsplit(single.reviewer)
    with socket.create_connection((address.hostname, address.port), timeout=10) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nx-filler: " + b"x" * 66_000)
        assert connection.recv(12).startswith(b"HTTP/1.1 4")
