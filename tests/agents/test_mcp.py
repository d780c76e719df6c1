"""`shipseal mcp`, through the official client."""

import os
import sys
from contextlib import contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import INVALID_PARAMS

from shipseal.assistant.server import agent_server
from shipseal.settings import Settings
from shipseal.workflows.project import project_target
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import raises_code


class Host:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def start(self, tool, **arguments):
        return self.portal.start_task_soon(partial(self.client.call_tool, tool, arguments))

    def ask(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error
        return result.content[0].text


@contextmanager
def hosting(server):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Host(portal, client)


def settings(gate, who):
    return {name: str(value) for name, value in gate.settings(who).items() if value}


@pytest.fixture
def in_process(monkeypatch):
    def host(gate, who, **more):
        for name, value in (settings(gate, who) | more).items():
            monkeypatch.setenv(name, value)
        return hosting(agent_server(project_target(None, Settings.read())).server)

    return host


def test_an_agent_is_refused_reads_why_asks_again_and_waits_for_a_person(served):
    service = served.service(APPROVAL_POLICY)
    release = f"{service}@1.0"
    agent, approver = served.identity("agent", "review"), served.identity("person", "approve")
    # As on a developer's machine: a key and a trust file, and no home.
    env = os.environ | {
        "SHIPSEAL_REVIEWER": served.reviewer,
        "SHIPSEAL_KEY": str(served.key_file(agent)),
        "SHIPSEAL_TRUST": str(served.trust_file()),
    }
    server = StdioServerParameters(command=sys.executable, args=["-m", "shipseal", "mcp"], env=env)
    served.ok("record", release, *served.build(failed=25).flags)

    with hosting(server) as host:
        (listed,) = host.ask("list_releases", service=service)["releases"]
        assert (listed["release"], listed["state"]) == (release, "recorded")
        refused = host.ask("request_review", release=release)
        assert (refused["sealed"], refused["next_action"]) == (False, "fix")
        (problem,) = refused["problems"]
        assert "broken_0" in problem["items"][0]
        assert problem["items"][10:] == ["… and 15 more"]

        served.ok("record", release, *served.build().flags)
        waiting = host.ask("request_review", release=release)
        assert (waiting["sealed"], waiting["next_action"]) == (False, "ask_a_person")
        assert waiting["approval_url"] == f"{served.reviewer}/ui/reviews/{waiting['id']}"
        assert approver in waiting["approvers"]
        assert host.ask("get_review", id=waiting["id"]) == waiting

        polling = host.start("get_review", id=waiting["id"], wait_seconds=45)
        shown = served.ok("show", waiting["id"])
        assert shown["submitter"]["name"] == agent
        served.ok("approve", waiting["id"], "--digest", shown["digest"], who=approver)
        sealed = polling.result().structured_content
        assert (sealed["sealed"], sealed["next_action"]) == (True, "deploy")

        served.ok("revoke", release, "--reason", "It loses orders.")
        revoked = host.ask("get_review", id=waiting["id"])
        assert (revoked["state"], revoked["sealed"]) == ("revoked", False)
        assert revoked["next_action"] == "stop"


def test_it_has_no_way_to_approve_record_or_change_the_policy(served, in_process):
    release, agent = f"{served.service(APPROVAL_POLICY)}@1.0", served.identity("agent", "review")
    build = served.build()
    served.ok("record", release, *build.flags)
    with in_process(served, agent) as host:
        review = served.ok("show", host.ask("request_review", release=release)["id"])
        before = served.state()
        tools = host.portal.call(host.client.list_tools).tools
        assert {tool.name for tool in tools} == {
            *("list_releases", "request_review", "get_review"),
            *("running", "find"),
        }
        with raises_code(INVALID_PARAMS, MCPError, "list_releases, request_review"):
            host.ask("approve", id=review["id"])
        for extra in ("policy", "evidence", "exceptions", "env"):
            assert extra in host.refusal("request_review", release=release, **{extra: "x"})

    # Nor does its key, should the agent have a shell.
    for command in (
        ("approve", review["id"], "--digest", review["digest"]),
        ("record", release, *build.flags),
        ("policy", "set", f"{review['service']}.toml"),
    ):
        assert served.run(*command, who=agent).code == 5
    assert served.state() == before


def test_it_learns_what_runs_and_what_holds_a_package_within_its_scope(served, in_process):
    mine, theirs = served.service(), served.service()
    for release in (f"{mine}@1.0", f"{mine}@1.1", f"{theirs}@1.0"):
        served.ok("review", release, *served.build().flags)
        served.ok("deployed", release)
    with in_process(served, served.identity("agent", "review", flags=("--service", mine))) as host:
        running = host.ask("running")["running"]
        assert [(each["service"], each["version"]) for each in running] == [(mine, "1.1")]
        assert len(host.ask("find", query="click<9")["releases"]) == 2
        (found,) = host.ask("find", query="click<9", running=True)["releases"]
        assert (found["release"], found["has"]) == (f"{mine}@1.1", ["pkg:pypi/click@8.2.0"])
        assert theirs in host.refusal("running", service=theirs)


def test_after_a_person_says_no_it_is_told_to_stop(served, in_process):
    release, approver = (
        f"{served.service(APPROVAL_POLICY)}@1.0",
        served.identity("person", "approve"),
    )
    served.ok("record", release, *served.build().flags)
    with in_process(served, served.identity("agent", "review")) as host:
        review = served.ok("show", host.ask("request_review", release=release)["id"])
        reject = ("reject", review["id"], "--digest", review["digest"], "--comment", "Not today.")
        served.run(*reject, who=approver)
        told = host.ask("get_review", id=review["id"], wait_seconds=45)
    assert (told["state"], told["next_action"]) == ("refused", "stop")
    assert "Not today." in told["message"]


def test_it_works_in_an_embedded_home(embedded, in_process):
    release = f"{embedded.service()}@1.0"
    with in_process(embedded, embedded.identity("agent", "review")) as host:
        early = host.ask("request_review", release=release)
        assert (early["next_action"], early["approval_url"]) == ("supply_evidence", "")
        embedded.ok("record", release, *embedded.build().flags)
        assert host.ask("get_review", id=early["id"], wait_seconds=45)["sealed"]
        assert "shop@1.2.3" in host.refusal("request_review", release="shop")
        assert "no review" in host.refusal("get_review", id="unknown")


def test_sealed_is_never_said_of_a_seal_that_does_not_verify(served, embedded, in_process):
    release = f"{served.service()}@1.0"
    review = served.ok("review", release, *served.build().flags)
    agent, other = served.identity("agent", "review"), str(embedded.trust_file())
    with in_process(served, agent, SHIPSEAL_TRUST=other) as host:
        assert "trust" in host.refusal("get_review", id=review["id"])


@pytest.mark.parametrize("key", [None, "", " "])
def test_it_never_falls_back_to_the_owner(embedded, key):
    result = embedded.run("mcp", env={"SHIPSEAL_KEY": key})
    assert (result.code, result.out) == (2, "")
    assert "--kind agent" in result.err


def test_a_persons_key_is_refused(embedded, in_process):
    release = f"{embedded.service()}@1.0"
    embedded.ok("record", release, *embedded.build().flags)
    before = embedded.state()
    with in_process(embedded, "owner") as host:
        assert "person owner" in host.refusal("request_review", release=release)
        assert "person owner" in host.refusal("list_releases")
    assert embedded.state() == before


def test_it_makes_no_home_where_its_host_happens_to_start_it(embedded):
    result = embedded.run("mcp", env={"SHIPSEAL_HOME": None})
    assert (result.code, "no home" in result.err) == (2, True)
    assert not (embedded.folder / ".shipseal").exists()
