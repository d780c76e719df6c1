"""The integrity exchange: the tools build a manifest, and the reviewer checks it."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

import msgspec
from a2a.helpers.proto_helpers import get_text_parts
from a2a.types import Part, Task, TaskState
from google.adk.agents import InvocationContext
from google.adk.events import Event
from msgspec import Struct
from pydantic import SkipValidation

from shipseal.agents.a2a.client import discover
from shipseal.agents.adk.base import Agent, run_agent, step
from shipseal.agents.mcp.client import ToolRefusedError, open_mcp_client
from shipseal.canonical import try_decode
from shipseal.client.connection import Connection
from shipseal.errors import InputError, RefusedError
from shipseal.messages.tools import BUILD_MANIFEST
from shipseal.model.integrity import (
    BuiltInventory,
    InventoryItem,
    InventoryManifest,
    Verification,
    build_inventory,
    read_inventory_manifest,
)
from shipseal.trust.trustfile import Trust


class Confirmation(Struct, frozen=True):
    """A manifest, with the reviewer's verification of its digest."""

    accepted: bool
    manifest: InventoryManifest
    remote: Verification
    sha256: str


class Confirmer(Agent):
    """The agent that has the tools build a manifest, and the reviewer verify it."""

    name: str = "coordinator"
    items: SkipValidation[Sequence[InventoryItem]]
    tools: SkipValidation[Connection]
    reviewer: SkipValidation[Connection]
    trust: SkipValidation[Trust | None]
    results: SkipValidation[list[Confirmation]]

    async def steps(self, ctx: InvocationContext) -> AsyncGenerator[Event, None]:
        """Build the manifest over MCP, have it verified over A2A, and check both answers."""
        text = await self._build()
        built = _as_asked(text, self.items)
        yield step(ctx, "built the manifest", sha256=built.sha256)

        reviewer = await discover(self.reviewer, self.trust)
        remote = _verification(await reviewer.send([Part(text=text)]))
        if remote != Verification(built.manifest.count, built.sha256, built.sha256, True):
            raise _mismatch("it has another count or digest, or is not verified")
        self.results.append(Confirmation(True, built.manifest, remote, built.sha256))
        yield step(ctx, "confirmed", sha256=built.sha256)

    async def _build(self) -> str:
        try:
            async with open_mcp_client(self.tools) as client:
                return await client.call(BUILD_MANIFEST, {"items": list(self.items)})
        except ToolRefusedError as error:
            raise RefusedError(
                f"build_manifest refused the items: {error.message}",
                remedy="List each name once, and give every item a name and a version.",
            ) from None


async def confirm(
    items: Sequence[InventoryItem], tools: Connection, reviewer: Connection, trust: Trust | None
) -> Confirmation:
    """Run the integrity exchange. Raises RefusedError if either answer does not match the items."""
    tools, reviewer = (replace(each, only_if_asked=True) for each in (tools, reviewer))
    agent = Confirmer(items=items, tools=tools, reviewer=reviewer, trust=trust, results=[])
    await run_agent(agent, "confirm")
    return agent.results[0]


def _as_asked(text: str, items: Sequence[InventoryItem]) -> BuiltInventory:
    try:
        if (built := read_inventory_manifest(text)) == build_inventory(items):
            return built
    except InputError:
        pass
    raise RefusedError(
        "the tools built a manifest that is not the one of these items",
        remedy="Do not use that server. Check the --tools address.",
        code="manifest_mismatch",
    )


def _verification(task: Task) -> Verification:
    """From an artifact alone: the history may hold the request, echoed."""
    completed = task.status.state == TaskState.TASK_STATE_COMPLETED
    for text in (text for each in task.artifacts for text in get_text_parts(each.parts)):
        answer = try_decode(text, dict[str, object]) or {}
        if completed and "verified" in answer:
            try:
                return msgspec.convert(answer, Verification)
            except msgspec.ValidationError as error:
                raise _mismatch(str(answer.get("error", error))[:200]) from None
    raise RefusedError(
        "the reviewer's reply holds no verification"
        + ("" if completed else ": its task did not complete"),
        remedy="Check that --reviewer names an agent with the skill verify_manifest.",
    )


def _mismatch(why: str) -> RefusedError:
    return RefusedError(
        f"the reviewer's verification does not match the manifest: {why}",
        remedy="Something changed it on the way. Run it again, and if it recurs tell the operator.",
        code="manifest_mismatch",
    )
