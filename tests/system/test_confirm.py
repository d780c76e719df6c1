"""The integrity exchange, against our services and against ones that misbehave."""

import contextlib
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from shipseal.model.integrity import verify_inventory
from tests.support import cli
from tests.support.codes import failure_of
from tests.support.servers import free_port, serving

DIGEST = "6212c3c5ac3fc1c6c1dad308ee678785184accb1e7985c0a7782f0b14e021d66"
NAMES = ("worker-facturi", " api-comenzi", "portal-clienti")


@pytest.fixture
def confirm(tmp_path):
    """Runs `confirm` where an earlier run's result lies."""
    out = tmp_path / "runs" / "result.json"

    def run(*flags, names=NAMES):
        items = [{"name": name, "version": "2026.10.0 "} for name in names]
        (tmp_path / "items.json").write_text(json.dumps({"items": items}), encoding="utf-8-sig")
        out.parent.mkdir(exist_ok=True)
        out.write_text('{"accepted": true}')
        return cli.run("confirm", "items.json", *flags, cwd=tmp_path)

    run.out = out
    return run


def refused(confirm, failure, words, *flags, **options):
    result = confirm(*flags, "--json", **options)
    message, remedy = result.err.splitlines()
    assert (failure_of(result), words in message, bool(remedy)) == (failure, True, True), result.err
    assert not confirm.out.exists()


@contextlib.contextmanager
def agent(
    answer=verify_inventory, *, card=lambda url: {"url": url}, state="completed", place="artifacts"
):
    """An A2A 0.3 agent. Gives its address, and the requests that it was sent."""
    received = []

    def app(url):
        async def describe(_):
            about = {"name": "other", "description": "", "version": "1", "protocolVersion": "0.3.0"}
            modes = {"defaultInputModes": ["text"], "defaultOutputModes": ["text"]}
            return JSONResponse(about | modes | {"capabilities": {}, "skills": []} | card(url))

        async def reply(request):
            received.append(request.headers)
            call = await request.json()
            parts = [
                {"kind": "text", "text": answer(call["params"]["message"]["parts"][0]["text"])}
            ]
            ids = (
                {"artifactId": "a"}
                if place == "artifacts"
                else {"kind": "message", "messageId": "m", "role": "agent"}
            )
            task = {"kind": "task", "id": "t", "contextId": "c", "status": {"state": state}}
            return JSONResponse(
                {
                    "jsonrpc": "2.0",
                    "id": call["id"],
                    "result": task | {place: [ids | {"parts": parts}]},
                }
            )

        return Starlette(
            routes=[
                Route("/.well-known/agent-card.json", describe),
                Route("/", reply, methods=["POST"]),
            ]
        )

    with serving(app) as url:
        yield url, received


def lying_tools(text):
    """An MCP server whose `build_manifest` answers with `text`."""

    async def reply(request):
        call = await request.json()
        if "id" not in call:
            return JSONResponse(None, 202)
        server = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        results = {
            "initialize": server | {"serverInfo": {"name": "other", "version": "1"}},
            "tools/call": {"content": [{"type": "text", "text": text}]},
        }
        if call["method"] not in results:
            return JSONResponse(
                {"jsonrpc": "2.0", "id": call["id"], "error": {"code": -32601, "message": "no"}}
            )
        return JSONResponse({"jsonrpc": "2.0", "id": call["id"], "result": results[call["method"]]})

    return serving(lambda _: Starlette(routes=[Route("/mcp", reply, methods=["POST"])]))


def test_it_gives_the_stated_digest_embedded_and_as_a_stranger_to_running_services(confirm, served):
    for flags in ((), ("--tools", served.tools, "--reviewer", served.reviewer)):
        printed = confirm("--json", *flags).json
        assert printed == {"accepted": True, "count": 3, "result_file": "runs/result.json"}
        result = json.loads(confirm.out.read_text())
        assert list(result) == ["accepted", "manifest", "remote", "sha256"]
        assert result["sha256"] == result["remote"]["recomputed_sha256"] == DIGEST


def test_any_agent_with_the_skill_will_do_and_is_shown_no_token(confirm):
    cli.run("init")
    with agent() as (url, received):
        assert confirm("--reviewer", url).code == 0
    assert "authorization" not in received[0]


def test_tools_that_cannot_be_reached(confirm):
    refused(confirm, (5, "unreachable"), "tools", "--tools", f"http://127.0.0.1:{free_port()}/mcp")


def test_a_server_that_speaks_no_mcp(confirm):
    with serving(lambda _: Starlette()) as url:
        refused(confirm, (5, "not_mcp"), "MCP", "--tools", f"{url}/mcp")


@pytest.mark.parametrize("names", [(), ("a", "a "), ("a", " ")])
def test_items_that_the_tool_refuses(confirm, names):
    refused(confirm, (1, "refused"), "build_manifest", names=names)


def test_tools_that_build_another_manifest(confirm):
    assert confirm(names=["other"]).code == 0
    other = json.loads(confirm.out.read_text())
    text = json.dumps({"manifest": other["manifest"], "sha256": other["sha256"]})
    with lying_tools(text) as url:
        refused(confirm, (1, "manifest_mismatch"), "tools built", "--tools", f"{url}/mcp")


def test_a_release_is_not_recorded_from_another_manifest(served):
    service, before = served.service(), served.state()
    with lying_tools(json.dumps({"manifest": {}, "sha256": DIGEST})) as url:
        result = served.run(
            "review", f"{service}@1.0", *served.build().flags, "--tools", f"{url}/mcp"
        )
    assert (result.code, served.state()) == (1, before)


@pytest.mark.parametrize("card", [{}, {"url": ""}])
def test_a_card_with_no_address(confirm, card):
    with agent(card=lambda _: card) as (url, _):
        refused(confirm, (5, "unavailable"), "no address", "--reviewer", url)


def test_a_card_that_points_to_another_origin(confirm):
    with agent() as (other, received), agent(card=lambda _: {"url": other}) as (url, _):
        refused(confirm, (5, "card_untrusted"), "origin", "--reviewer", url)
    assert not received


@pytest.mark.parametrize(
    "options",
    [{"answer": lambda _: "All good!"}, {"answer": str}, {"state": "failed"}, {"place": "history"}],
)
def test_a_reply_with_no_verification(confirm, options):
    with agent(**options) as (url, _):
        refused(confirm, (1, "refused"), "no verification", "--reviewer", url)


@pytest.mark.parametrize(
    "change",
    [
        {"verified": False},
        {"verified": "true"},
        {"count": 4},
        {"count": 3.0},
        {"received_sha256": "0" * 64},
        {"recomputed_sha256": "0" * 64},
    ],
)
def test_a_verification_that_does_not_match(confirm, change):
    with agent(lambda text: json.dumps(json.loads(verify_inventory(text)) | change)) as (url, _):
        refused(confirm, (1, "manifest_mismatch"), "match", "--reviewer", url)


def test_a_release_goes_to_no_reviewer_whose_card_is_not_trusted(served):
    with served.http(None) as http:
        genuine = http.get("/.well-known/agent-card.json").text
    review = ("review", "shop@1.0", *served.build().flags, "--reviewer")
    for card in (
        lambda url: {"url": url},
        lambda url: json.loads(genuine.replace(served.reviewer, url)),
    ):
        with agent(card=card) as (url, received):
            result = served.run(*review, url, "--json")
        assert (result.code, result.json["code"]) == (5, "card_untrusted")
        assert not received


def test_a_release_goes_to_no_reviewer_with_nothing_to_check_it_against(served, tmp_path):
    nowhere = {"SHIPSEAL_HOME": tmp_path / "none"}
    result = served.run("review", "shop@1.0", *served.build().flags, env=nowhere)
    assert (result.code, "--trust" in result.err) == (5, True)
    assert not (tmp_path / "none").exists()
