"""The MCP client of the coordinator and the reviewer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import DiscoverResult, TextContent, TextResourceContents
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from shipseal.client.connection import Connection
from shipseal.errors import ServiceError, UntrustedReaderError, leaves_of, own_error
from shipseal.limits import LIMITS
from shipseal.messages.tools import tool_schemas

_MOST_PAGES = 20


class ToolRefusedError(ServiceError):
    """The server understood the call and said no. The message is its own."""

    code = "tool_refused"


class UnexpectedToolsError(UntrustedReaderError):
    """The server is not one that the reviewer may work with."""


class McpClient:
    """An open session with the tools."""

    def __init__(self, client: Client, tools: Connection) -> None:
        self._client, self._tools = client, tools

    @property
    def discovery(self) -> DiscoverResult | None:
        """Give the server's description of itself. One of an older MCP revision has none."""
        return self._client.session.discover_result

    async def check_schemas(self) -> None:
        """Raise UnexpectedToolsError unless the server has our tools, with our schemas."""
        found, cursor = {}, None
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                found[tool.name] = {"input": tool.input_schema, "output": tool.output_schema}
            if not (cursor := page.next_cursor):
                break
        for name, expected in tool_schemas().items():
            if found.get(name) != expected:
                raise UnexpectedToolsError(
                    f"{self._tools} lack {name}, or give it other schemas",
                    remedy="Run the same version of shipseal for the reviewer and the tools.",
                )

    async def call(self, name: str, arguments: object) -> str:
        """Call a tool, and give its result's first text. Raises ToolRefusedError for its no."""
        return (await self.call_with_meta(name, arguments))[0]

    async def call_with_meta(self, name: str, arguments: object) -> tuple[str, dict[str, Any]]:
        """Call a tool as `call` does, and also give its result's `_meta`."""
        result = await self._client.call_tool(name, msgspec.to_builtins(arguments))
        text = next((part.text for part in result.content if isinstance(part, TextContent)), "")
        if result.is_error:
            raise ToolRefusedError(text[: LIMITS.text_length] or "no reason was given")
        return text, result.meta or {}

    async def read(self, uri: str) -> str:
        """Give the text of a resource."""
        contents = (await self._client.read_resource(uri)).contents
        return next((c.text for c in contents if isinstance(c, TextResourceContents)), "")


@asynccontextmanager
async def open_mcp_client(
    tools: Connection, discovery: DiscoverResult | None = None
) -> AsyncIterator[McpClient]:
    """Open a session with the tools. With an earlier session's `discovery`, that sends nothing."""
    channel = tools.channel(repeatable=True)
    try:
        async with Client(
            streamable_http_client(tools.url, http_client=channel.client),
            read_timeout_seconds=LIMITS.call_seconds,
            validate_tool_results=False,
            cache=None,
            mode=MODERN_PROTOCOL_VERSIONS[-1] if discovery else "auto",
            prior_discover=discovery,
        ) as client:
            yield McpClient(client, tools)
    except Exception as error:
        if own := own_error(error) or channel.failure:
            raise own from None
        cause = next(leaves_of(error))
        why = f"MCP error {cause.code}" if isinstance(cause, MCPError) else type(cause).__name__
        raise ServiceError(
            f"{tools} did not answer as an MCP server should ({why})",
            remedy="Check the --tools address, which usually ends in /mcp.",
            code="not_mcp",
        ) from error
