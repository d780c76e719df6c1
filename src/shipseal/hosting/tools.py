"""The tools as a process of their own."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import anyio
from anyio import to_thread
from starlette.types import ASGIApp

from shipseal.agents.mcp import app
from shipseal.client import credentials
from shipseal.files.home import Home
from shipseal.hosting.homes import read_only_store
from shipseal.sandbox.reader import confined_sandbox
from shipseal.server.health import health_routes
from shipseal.settings import Settings
from shipseal.store.database import Database
from shipseal.telemetry import logs


@asynccontextmanager
async def tools_service(
    database: Database, url: str, settings: Settings, *, open_calls: bool
) -> AsyncIterator[ASGIApp]:
    """Give the tools' application, with the sandbox that parses its reports."""
    with closing(confined_sandbox(allow_unconfined=settings.allow_unconfined)) as sandbox:
        protections = {"sandbox": await to_thread.run_sync(sandbox.protections)}
        routes = health_routes("tools", database, settings, protections)
        served = app.http_app(url, database, sandbox.read, open_calls=open_calls, routes=routes)
        async with served as guarded:
            logs.log("tools", "listening", url=url, **protections)
            yield guarded


def serve_on_stdio(home: Home) -> None:
    """Serve the tools on stdin and stdout, as the identity that the settings give."""
    logs.start(home.settings, sys.stderr)
    credential = credentials.choose(home, for_tools=True)
    with (
        closing(read_only_store(home)) as database,
        closing(confined_sandbox(allow_unconfined=home.settings.allow_unconfined)) as sandbox,
    ):
        anyio.run(app.serve_stdio, database, sandbox.read, credential)
