"""The tools, through the official client: two transports, and both current revisions."""

import hashlib
import json

import jsonschema
import pytest
from mcp import MCPError

from tests.protocols.clients import (
    DIGEST,
    ITEMS,
    REVISIONS,
    bearer,
    mcp_client,
    over_http,
    over_stdio,
    recorded,
)


@pytest.fixture(
    scope="module", params=[(t, r) for t in ("http", "stdio") for r in REVISIONS], ids="-".join
)
def tools(request, single, portal):
    kind, revision = request.param
    headers = bearer(single, audience=single.tools)
    transport = over_http(single.tools, headers) if kind == "http" else over_stdio(single)
    with mcp_client(portal, transport, revision) as client:
        yield client


@pytest.fixture(scope="module")
def service(single):
    single.ok("policy", "set", write(single.folder / "all.toml", "[coverage]\nmin_lines = 1\n"))
    return recorded(single, failed=1)


def write(path, text):
    path.write_text(text)
    return path


def test_it_offers_two_tools_three_resources_and_a_prompt(tools):
    offered = tools.list_tools().tools
    assert [tool.name for tool in offered] == ["build_manifest", "review_release"]
    for tool in offered:
        assert tool.annotations.read_only_hint
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        jsonschema.Draft202012Validator.check_schema(tool.output_schema)
    uris = [each.uri for each in tools.list_resources().resources]
    uris += [each.uri_template for each in tools.list_resource_templates().resource_templates]
    assert uris == [
        "runbook://release-policy",
        "shipseal://schemas",
        "runbook://release-policy/{env}{?service,sha256}",
        "release://{service}/{version}",
    ]
    assert [prompt.name for prompt in tools.list_prompts().prompts] == ["prepare_release"]


def test_build_manifest_gives_the_stated_digest_as_text_and_as_data(tools):
    result = tools.call_tool("build_manifest", {"items": ITEMS})
    assert json.loads(result.content[0].text) == result.structured_content
    assert result.structured_content["sha256"] == DIGEST


def test_a_release_as_text_gives_the_manifest_that_it_gives_as_an_object(tools):
    release = {"service": "shop", "version": "1", "components": ITEMS}
    plain = tools.call_tool("build_manifest", {"release": release})
    as_text = tools.call_tool("build_manifest", {"release": json.dumps(release)})
    assert json.loads(as_text.content[0].text) == plain.structured_content
    assert as_text.structured_content == {"sha256": plain.structured_content["sha256"]}


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({"items": []}, "is empty"),
        ({"items": [{"name": " ", "version": "1"}]}, "empty name"),
        ({"items": [ITEMS[0], ITEMS[0]]}, repr(ITEMS[0]["name"])),
        ({"items": [{"name": "a", "version": 1}]}, "$.items[0].version"),
        ({"items": json.dumps(ITEMS)}, "$.items"),
        ({"release": "{"}, "truncated"),
        ({"release": '{"service": "a", "version": "1", "more": 1}'}, "`more`"),
        ({}, "either"),
    ],
)
def test_build_manifest_refuses_with_the_reason(tools, arguments, why):
    result = tools.call_tool("build_manifest", arguments)
    assert result.is_error
    assert why in result.content[0].text


def test_review_release_judges_and_changes_nothing(tools, single, service):
    before = single.state()
    result = tools.call_tool("review_release", {"service": service, "version": "1.0"})
    reviewed = result.structured_content
    assert (reviewed["verdict"]["outcome"], reviewed["sealed"]) == ("fail", False)
    assert "broken_0" in reviewed["facts"]["tests"]["failed"][0]
    assert single.state() == before


@pytest.mark.parametrize("digest", ["manifest_sha256", "evidence_sha256", "baseline_sha256"])
def test_review_release_refuses_a_digest_that_is_not_current(tools, service, digest):
    arguments = {"service": service, "version": "1.0", digest: "0" * 64}
    result = tools.call_tool("review_release", arguments)
    assert result.is_error
    assert result.content[0].text.startswith(f"stale: {digest}")


def test_the_resources_serve_what_is_stored(tools, service):
    def read(uri):
        return tools.read_resource(uri).contents[0].text

    assert "[coverage]" in read("runbook://release-policy")
    assert read(f"runbook://release-policy/production?service={service}") == "[tests]\n"
    earlier = hashlib.sha256(b"[tests]\n").hexdigest()
    assert read(f"runbook://release-policy/production?service={service}&sha256={earlier}")
    snapshot = json.loads(read(f"release://{service}/1.0"))
    assert [report["name"] for report in snapshot["parts"][0]["evidence"]] == ["junit.xml"]
    schemas = json.loads(read("shipseal://schemas"))
    assert schemas["tools"]["build_manifest"]["input"] == tools.list_tools().tools[0].input_schema


@pytest.mark.parametrize("uri", ["release://nobody/1.0", "runbook://release-policy/moon", "x://y"])
def test_a_missing_resource_gets_its_revisions_code(tools, uri):
    with pytest.raises(MCPError) as raised:
        tools.read_resource(uri)
    codes = {"2025-11-25": -32002, "2026-07-28": -32602}
    assert raised.value.code == codes[tools.client.protocol_version]


def test_the_prompt_names_resources_that_can_be_read(tools, service):
    prompt = tools.get_prompt("prepare_release", {"service": service, "version": "1.0"})
    uris = [word.rstrip(",") for word in prompt.messages[0].content.text.split() if "://" in word]
    assert len(uris) == 2
    assert all(tools.read_resource(uri).contents[0].text for uri in uris)


@pytest.mark.parametrize(
    "call",
    [
        ("call_tool", "seal_release", {}),
        ("get_prompt", "other", {}),
        ("get_prompt", "prepare_release", {"service": "two words", "version": "1"}),
    ],
)
def test_unknown_names_and_bad_arguments_are_invalid_params(tools, call):
    with pytest.raises(MCPError) as raised:
        getattr(tools, call[0])(*call[1:])
    assert raised.value.code == -32602


def post(gate, method, params, who):
    call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    with gate.http(who, gate.tools) as http:
        return http.post(gate.tools, json=call)


def test_state_takes_a_token_and_a_role(single, service):
    recorder = single.identity("service", "record")
    for call in (
        (
            "tools/call",
            {"name": "review_release", "arguments": {"service": service, "version": "1.0"}},
        ),
        ("resources/read", {"uri": f"release://{service}/1.0"}),
    ):
        assert [post(single, *call, who).status_code for who in (None, recorder)] == [401, 403]
    assert (
        post(single, "resources/read", {"uri": "runbook://release-policy"}, None).status_code == 401
    )


def test_stdio_has_only_the_rights_of_its_key(single, portal, service):
    agent = single.identity("agent", "review", flags=("--service", service))
    asked = {"service": service, "version": "1.0"}
    with mcp_client(portal, over_stdio(single, agent), "2026-07-28") as tools:
        assert not tools.call_tool("review_release", asked).is_error
        other = tools.call_tool("review_release", asked | {"service": "other"})
        assert "lacks the role review" in other.content[0].text
        single.ok("identity", "remove", agent)
        assert "valid token" in tools.call_tool("review_release", asked).content[0].text


def test_a_fault_tells_the_caller_nothing_of_itself(single, monkeypatch):
    def broken(*_):
        raise RuntimeError("MARKER")

    monkeypatch.setattr("shipseal.agents.mcp.server.build_manifest", broken)
    monkeypatch.setattr("shipseal.agents.mcp.resources.read_resource", broken)
    monkeypatch.setattr("shipseal.agents.mcp.catalogue.prepare_release", broken)
    for call in (
        ("tools/call", {"name": "build_manifest", "arguments": {"items": ITEMS}}),
        ("resources/read", {"uri": "shipseal://schemas"}),
        ("prompts/get", {"name": "prepare_release"}),
    ):
        reply = post(single, *call, "owner")
        assert (reply.status_code, reply.json()["error"]) == (500, "an internal error")
        assert "MARKER" not in reply.text
