"""A client's way to a gate: the one in this process, or services that are running."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from shipseal.client import credentials
from shipseal.client.api import Api
from shipseal.client.gate import GateClient
from shipseal.client.problems import UnavailableError
from shipseal.errors import ServiceError, ShipsealError
from shipseal.files.home import Home
from shipseal.files.keys import read_trust_file
from shipseal.files.listing import printable
from shipseal.messages.addresses import local_tools
from shipseal.model.succession import Succession
from shipseal.settings import Settings
from shipseal.telemetry import logs
from shipseal.trust.succession import follow
from shipseal.trust.trustfile import EPHEMERAL_ORIGIN, Trust
from shipseal.workflows.blocking import run_blocking

if TYPE_CHECKING:
    from shipseal.client.connection import Connection
    from shipseal.gate.transaction import Gate

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    """Which gate to use. A service with no address runs in this process."""

    reviewer: str | None = None
    tools: str | None = None
    trust: Path | None = None
    home: Home = field(kw_only=True)

    @property
    def settings(self) -> Settings:
        """The settings of the command or the call."""
        return self.home.settings

    def trust_file(self) -> Trust | None:
        """Read the trust file, if one was given."""
        return read_trust_file(self.trust) if self.trust else None


@dataclass
class Session:
    """An open way to a gate, with what its answers are checked against."""

    target: Target
    client: GateClient
    #: The services themselves, in a session that was opened for `agents`.
    reviewer: "Connection | None" = None
    tools: "Connection | None" = None

    @property
    def api(self) -> Api:
        """The gate's /api operations."""
        return self.client.api

    async def trust(self) -> Trust:
        """Return what cards and seals are checked against: never a remote reviewer's own word."""
        if self.target.reviewer is None:
            return _with_earlier_keys(await self.api.get("trust", Trust), self.target.trust_file())
        if given := self.target.trust_file():
            return await self.with_successors(given)
        from shipseal.hosting.homes import own_trust

        if own := own_trust(self.target.home):
            return own
        raise ServiceError(
            f"there is nothing to check {self.api.name} against",
            remedy="Give its `shipseal trust export` as --trust or SHIPSEAL_TRUST.",
            code="trust_missing",
        )

    async def with_successors(self, given: Trust) -> Trust:
        """Add the keys of later planned rotations, as far as the given keys signed for them."""
        try:
            return follow(given, await self.api.get("keys/successions", tuple[Succession, ...]))
        except UnavailableError:
            raise
        except ShipsealError:
            # Without them less is trusted, and whatever then fails says what is wrong.
            return given

    async def current_trust(self, given: Trust | None, source: Path | None) -> Trust:
        """Fetch the reviewer's trust file. Raises ServiceError if `given` knows more than it does.

        A file of another gate is not compared.
        """
        current = await self.api.get("trust", Trust, known=given and given.checkpoint)
        if given and given.origin == current.origin and (more := given.beyond(current)):
            raise ServiceError(
                f"{printable(str(source))} knows more than {self.api.name} does: "
                + printable(", ".join(more[:3]))
                + (f", and {len(more) - 3:,} more" if more[3:] else ""),
                remedy="Keep that file. If an older backup was restored, an operator runs "
                "`shipseal store recover` with it.",
            )
        return current

    async def check_trust_file(self) -> None:
        """Raise ServiceError if the given trust file shows that the reviewer has lost history."""
        given = self.target.trust_file()
        # A home that lasts for one CI job never knows the keys before its own.
        if given and given.origin != EPHEMERAL_ORIGIN:
            await self.current_trust(given, self.target.trust)


def _with_earlier_keys(own: Trust, given: Trust | None) -> Trust:
    """A home that lasts for one CI job knows the keys before its own from the trust file alone."""
    if given is None:
        return own
    return replace(own, keys=own.keys + given.keys, revocations=own.revocations + given.revocations)


def run(
    target: Target,
    job: Callable[[Session], Awaitable[T]],
    *,
    reviews: bool = False,
    agents: bool = False,
) -> T:
    """Open a session from code that is not async, do one job in it, and return the result."""

    async def main() -> T:
        with logs.span("coordinator", os.environ.get("TRACEPARENT", "")):
            async with open_session(target, reviews=reviews, agents=agents) as session:
                return await job(session)

    logs.start(target.settings)
    return run_blocking(main)


@asynccontextmanager
async def open_session(
    target: Target, *, reviews: bool = False, agents: bool = False
) -> AsyncIterator[Session]:
    """Open the way to a gate, for queries and decisions.

    With `reviews` it can also record and review. With `agents` it does that over MCP and A2A even
    inside one process, at the cost of the seconds that their SDKs take to import.
    """
    reviews = reviews or agents
    if not target.reviewer:
        from shipseal.workflows.embedded import embedded_session

        async with embedded_session(target, reviews=reviews, agents=agents) as session:
            yield session
        return
    from shipseal.client.connection import open_connection

    async with AsyncExitStack() as stack:
        tools = await open_tools(stack, target, None) if reviews else None
        credential = credentials.choose(target.home)
        async with open_connection(
            "reviewer", target.reviewer, credential, settings=target.settings
        ) as reviewer:
            yield remote_session(target, reviewer, tools)


def remote_session(target: Target, reviewer: "Connection", tools: "Connection | None") -> Session:
    """Make a session that speaks the protocols over these connections."""
    from shipseal.workflows.clients.remote import RemoteClient

    async def trust() -> Trust:
        return await session.trust()

    session = Session(target, RemoteClient(reviewer, tools, trust), reviewer, tools)
    return session


async def open_tools(stack: AsyncExitStack, target: Target, gate: "Gate | None") -> "Connection":
    """Connect to the target's tools, or else start an MCP server with no socket."""
    from shipseal.client.connection import open_connection

    if target.tools:
        credential = credentials.choose(target.home, for_tools=True)
        opened = open_connection("tools", target.tools, credential, settings=target.settings)
        return await stack.enter_async_context(opened)

    from shipseal.agents.mcp.app import http_app
    from shipseal.hosting.report_reading import embedded_parser
    from shipseal.store.database import Database

    url, database = local_tools(), None
    if gate:
        database = stack.enter_context(closing(Database(gate.database.url, read_only=True)))
    # Only this process can reach them, so a caller with no token is no stranger.
    limits = replace(
        target.settings.limits, open_request_bytes=target.settings.limits.request_bytes
    )
    served = http_app(url, database, embedded_parser(stack, gate), open_calls=True, limits=limits)
    app = await stack.enter_async_context(served)
    opened = open_connection("tools", url, app=app, settings=target.settings)
    return await stack.enter_async_context(opened)
