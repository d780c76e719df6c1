"""A client's connection to one service. Nothing sent through it goes anywhere else."""

import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

import httpx2
import tenacity
from starlette.types import ASGIApp

from shipseal.canonical import sha256, try_decode
from shipseal.client import tls
from shipseal.client.credentials import Credential
from shipseal.client.problems import UnavailableError, as_error
from shipseal.errors import BusyError, DeniedError, ServiceError, ShipsealError
from shipseal.limits import LIMITS
from shipseal.messages.addresses import normal_url, origin_of, spellings
from shipseal.messages.api import Problem
from shipseal.settings import Settings
from shipseal.telemetry import logs
from shipseal.trust.tokens import SignedRequest

_TRIES = 4
_LONGEST_PAUSE_SECONDS = 10
_TIMEOUT = httpx2.Timeout(LIMITS.call_seconds, connect=LIMITS.connect_seconds)


class _NotSentError(UnavailableError):
    """No connection was made, so nothing can have changed."""


@dataclass
class Cost:
    """The calls made and the bytes moved over a connection."""

    calls: int = 0
    #: Of the bodies, both ways.
    bytes_moved: int = 0


@dataclass
class Connection:
    """One service's address, with the HTTP client and the credential that reach it."""

    #: "tools" or "reviewer".
    role: str
    url: str
    http: httpx2.AsyncClient
    credential: Credential | None = None
    #: Show the credential only where it is needed, so that open calls work on anyone's service.
    only_if_asked: bool = False
    #: Shared with every copy that `dataclasses.replace` makes.
    cost: Cost = field(default_factory=Cost)
    #: The service runs in this process, and nothing listens at `url`.
    embedded: bool = False

    def __str__(self) -> str:
        return f"the embedded {self.role}" if self.embedded else f"the {self.role} at {self.url}"

    def reaches(self, url: str) -> bool:
        """Tell whether `url` has this service's origin."""
        return origin_of(url) in map(origin_of, spellings(self.url))

    def channel(self, *, repeatable: bool) -> "Channel":
        """Open an HTTP channel to the service.

        `repeatable` says that a request does no harm if it arrives twice.
        """
        return Channel(self, repeatable=repeatable)


@asynccontextmanager
async def open_connection(
    role: str,
    url: str,
    credential: Credential | None = None,
    *,
    app: ASGIApp | None = None,
    settings: Settings,
) -> AsyncIterator[Connection]:
    """Open a connection to the service at `url`.

    With `app`, the service runs in this process and no socket is opened.
    """
    origin = origin_of(url)
    async with httpx2.AsyncClient(
        transport=httpx2.ASGITransport(app) if app else None,
        verify=tls.client_context(settings) if origin.scheme == "https" else False,
        trust_env=not origin.is_loopback,
    ) as http:
        yield Connection(role, normal_url(url), http, credential, embedded=app is not None)


class Channel(httpx2.AsyncBaseTransport):
    """An HTTP transport that adds the token, caps the reply and raises shipseal's errors."""

    def __init__(self, connection: Connection, *, repeatable: bool) -> None:
        self.connection = connection
        self._repeatable = repeatable
        self._show_token = not connection.only_if_asked
        #: The last error, for the SDKs that replace it with one of their own.
        self.failure: ShipsealError | None = None
        self.client = httpx2.AsyncClient(transport=self, timeout=_TIMEOUT, trust_env=False)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        """Send a request to this service alone, and retry it where that is safe."""
        safe = self._repeatable or request.method == "GET"
        passing = (BusyError, UnavailableError if safe else _NotSentError)
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception_type(passing),
            stop=tenacity.stop_after_attempt(_TRIES),
            wait=_pause,
            reraise=True,
        )
        try:
            if not self.connection.reaches(str(request.url)):
                raise ServiceError(
                    f"{self.connection} points to another address, which is not followed"
                )
            # A service takes less from a stranger, and refuses the rest without asking who it is.
            self._show_token |= len(await request.aread()) > LIMITS.open_request_bytes
            response: httpx2.Response = await retrying(self._attempt, request)
        except ShipsealError as error:
            self.failure = error
            raise
        return response

    async def _attempt(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._send(request)
        if response.status_code == 401 and not self._show_token and self.connection.credential:
            self._show_token = True
            response = await self._send(request)
        if refusal := self._refusal(response):
            raise refusal
        return response

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        request.headers.update({"accept-encoding": "identity", **logs.trace_headers()})
        await self._authorise(request)
        try:
            response = await self.connection.http.send(request, stream=True)
            async with aclosing(response):
                body = await self._read(response)
        except httpx2.TransportError as error:
            raise self._unreachable(error) from None
        self.connection.cost.calls += 1
        self.connection.cost.bytes_moved += len(request.content) + len(body)
        # Nothing is unpacked, so nothing can grow past the cap.
        response.headers.pop("content-encoding", None)
        return httpx2.Response(response.status_code, headers=response.headers, content=body)

    async def _authorise(self, request: httpx2.Request) -> None:
        connection = self.connection
        if not (connection.credential and self._show_token) or "/.well-known/" in request.url.path:
            return
        if not origin_of(connection.url).is_private:
            raise ServiceError(
                f"{connection} is not on https, and a token is never sent in clear to another host",
                remedy="Use its https address.",
                code="insecure_address",
            )
        signed = None
        if connection.role == "reviewer" and request.method != "GET":
            target = request.url.raw_path.decode("ascii")
            signed = SignedRequest(request.method, target, sha256(request.content))
        token = await connection.credential.token(connection.url, signed)
        request.headers["authorization"] = f"Bearer {token}"

    async def _read(self, response: httpx2.Response) -> bytes:
        limit = LIMITS.tool_reply_bytes if self.connection.role == "tools" else LIMITS.seal_bytes
        chunks, size = [], 0
        async for chunk in response.aiter_raw():
            size += len(chunk)
            if size > limit:
                raise ServiceError(f"{self.connection} sent a reply of more than {limit:,} bytes")
            chunks.append(chunk)
        return b"".join(chunks)

    def _unreachable(self, error: httpx2.TransportError) -> ServiceError:
        connection, cause = self.connection, str(error)[:200] or type(error).__name__
        if "SSL" in cause:
            return ServiceError(
                f"TLS with {connection} failed: {cause}",
                remedy="Set SHIPSEAL_TLS_CA to its authority's certificate and, for mutual TLS, "
                "SHIPSEAL_TLS_CERT and SHIPSEAL_TLS_KEY to yours.",
                code="tls_failed",
            )
        unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        return (_NotSentError if unsent else UnavailableError)(
            f"cannot reach {connection}: {cause}",
            remedy=f"Start the services with `shipseal up`, or check --{connection.role}."
            if origin_of(connection.url).scheme == "http"
            else f"Check the --{connection.role} address and, for mutual TLS, SHIPSEAL_TLS_CERT.",
            code="unreachable",
        )

    def _refusal(self, response: httpx2.Response) -> ShipsealError | None:
        status, connection = response.status_code, self.connection
        if status < 300:
            return None
        if status == 429:
            wait = response.headers.get("retry-after", "")[:6]
            return BusyError(
                f"{connection} is busy", retry_after=int(wait) if wait.isdecimal() else 1
            )
        problem = try_decode(response.content, Problem) or Problem("")
        if status == 401 and (wrong_clock := _wrong_clock(connection, response)):
            return wrong_clock
        if problem.kind:
            return as_error(problem, str(connection))
        if status in (401, 403):
            return DeniedError(f"{connection} denied the request (HTTP {status})")
        if status in (502, 503, 504):
            return UnavailableError(f"{connection} is not available (HTTP {status})")
        if status < 400:
            return ServiceError(
                f"{connection} redirects, which is not followed", remedy="Check the address."
            )
        # The rest may be a protocol's own errors, which its SDK reads.
        return None


def clock_offset(response: httpx2.Response) -> float | None:
    """Return the seconds by which this clock is ahead of a reply's Date header, if it has one."""
    try:
        return time.time() - parsedate_to_datetime(response.headers.get("date", "")).timestamp()
    except (ValueError, OverflowError):
        return None


def _wrong_clock(connection: Connection, response: httpx2.Response) -> DeniedError | None:
    """The client works this out itself, so the service tells a stranger nothing more."""
    offset = clock_offset(response) or 0
    if abs(offset) <= LIMITS.clock_skew_seconds:
        return None
    return DeniedError(
        f"{connection} refused the token, and this machine's clock is {abs(offset):,.0f} s "
        f"{'ahead of' if offset > 0 else 'behind'} that service's, where "
        f"{LIMITS.clock_skew_seconds} s are allowed",
        remedy="Set both machines' clocks, as by NTP. If the token is still refused, check "
        "SHIPSEAL_KEY or SHIPSEAL_TOKEN.",
        code="wrong_clock",
    )


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, BusyError):
        return min(error.retry_after, _LONGEST_PAUSE_SECONDS)
    return float(0.1 * 3 ** (state.attempt_number - 1))
