"""Serving an application on a socket until a signal says to stop."""

import errno
import gc
import signal
import socket
import ssl
import sys
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import uvicorn
from starlette.types import ASGIApp

from shipseal.client import tls
from shipseal.errors import InputError, ServiceError
from shipseal.limits import LIMITS
from shipseal.messages.addresses import Origin, is_loopback, normal_url, origin_of
from shipseal.settings import Settings
from shipseal.telemetry import logs

#: For anyio. With uvloop, a service spends less of its time in the event loop.
LOOP_OPTIONS = {"use_uvloop": True}


@dataclass(frozen=True, kw_only=True)
class Listener:
    """Where and how a service listens. Making an unsafe one raises InputError."""

    host: str = "127.0.0.1"
    port: int
    #: The address that clients use, where it is not the host and port.
    url: str | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    #: Admit only clients whose certificate this authority signed.
    client_ca: Path | None = None
    behind_proxy: bool = False
    #: Tokens are addressed to a service, so one that takes them must know its own address.
    takes_tokens: bool = True
    tls_context: ssl.SSLContext | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        if not self.tls_cert and (self.tls_key or self.client_ca):
            raise InputError("--tls-key and --client-ca need --tls-cert")
        if not (self.tls_cert or self.behind_proxy or is_loopback(self.host)):
            raise InputError(
                f"{self.host} is not loopback, and requests must not cross a network in clear",
                remedy="Give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS.",
            )
        if (
            self.takes_tokens
            and not self.url
            and (self.behind_proxy or self.host in ("0.0.0.0", "::", ""))
        ):
            raise InputError(
                "the address that clients use is not known",
                remedy="Give it as --url. Tokens are addressed to it.",
            )
        if self.url:
            origin = origin_of(self.url)
            if origin.scheme != "https" and (self.tls_cert or not origin.is_loopback):
                raise InputError(f"--url {self.url} is not https, so no client could use it")
        if self.tls_cert:
            # Read now, so that a wrong file stops the service before it takes up any work.
            context = tls.server_context(self.tls_cert, self.tls_key, self.client_ca)
            object.__setattr__(self, "tls_context", context)

    def reload_certificate(self) -> bool:
        """Take up a renewed certificate for new connections, and tell whether it was usable."""
        if self.tls_cert and self.tls_context:
            try:
                # A failed load can leave a context with no key, so the pair is tried on another.
                tls.server_context(self.tls_cert, self.tls_key, None)
                self.tls_context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            except (InputError, OSError):
                return False
        return True

    def address(self, path: str = "") -> str:
        """Return the address that clients use. `path` is added unless `url` was given."""
        own = Origin("https" if self.tls_cert else "http", self.host, self.port)
        return normal_url(self.url or f"{own}{path}")


def bind(host: str, port: int) -> socket.socket:
    """Open a listening socket. Raises ServiceError if the port is in use."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ServiceError(
                f"port {port} is in use", remedy="Stop what uses it, or choose another port."
            ) from None
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    # Accepted sockets inherit it. asyncio would set it only on a socket that it had made.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def run_service(
    service: AbstractAsyncContextManager[ASGIApp], listener: Listener, settings: Settings
) -> None:
    """Run a service in the foreground, with its log on stderr."""

    async def main() -> None:
        async with service as app:
            # The SDKs' own objects last as long as the process, and need never be scanned.
            gc.freeze()
            await serve(app, listener, bound)

    logs.start(settings, sys.stderr)
    with bind(listener.host, listener.port) as bound:
        anyio.run(main, backend_options=LOOP_OPTIONS)


async def serve(app: ASGIApp, listener: Listener, bound: socket.socket) -> None:
    """Serve until SIGTERM or SIGINT, and then until the requests in hand are answered."""
    server = http_server(app, listener)
    # uvicorn raises the signal again when it is done, which would end the process undrained.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)
    async with anyio.create_task_group() as tasks:
        if listener.tls_cert:
            tasks.start_soon(_take_up_renewals, listener)
        await server.serve([bound])
        tasks.cancel_scope.cancel()


async def _take_up_renewals(listener: Listener) -> None:
    while True:
        await anyio.sleep(LIMITS.certificate_refresh_seconds)
        if not listener.reload_certificate():
            logs.log("listener", "certificate not read again")


def http_server(app: ASGIApp, listener: Listener) -> uvicorn.Server:
    """Make the HTTP server for an application, without starting it."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        # Left to choose, uvicorn may take httptools, which puts no limit on a request's headers.
        http="h11",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=LIMITS.drain_seconds,
    )
    config.load()
    config.ssl = listener.tls_context
    return uvicorn.Server(config)
