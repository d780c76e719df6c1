"""ASGI applications behind the product's listener, in a thread of the test's own process."""

import contextlib

import anyio
from anyio.from_thread import start_blocking_portal

from shipseal.hosting.listener import LOOP_OPTIONS, Listener, bind, http_server


def free_socket():
    bound = bind("127.0.0.1", 0)
    return bound, f"http://127.0.0.1:{bound.getsockname()[1]}"


def free_port():
    with bind("127.0.0.1", 0) as bound:
        return bound.getsockname()[1]


@contextlib.contextmanager
def running(service, bound, listener=None):
    """`service` is an async context manager that gives the application. TLS takes a `listener`."""

    @contextlib.asynccontextmanager
    async def served():
        async with service as app, anyio.create_task_group() as tasks:
            server = http_server(app, listener or Listener(port=bound.getsockname()[1]))
            server.config.timeout_graceful_shutdown = 1
            tasks.start_soon(server.serve, [bound])
            try:
                yield
            finally:
                server.should_exit = True

    with (
        bound,
        start_blocking_portal(backend_options=LOOP_OPTIONS) as portal,
        portal.wrap_async_context_manager(served()),
    ):
        yield


@contextlib.contextmanager
def serving(make_app):
    """Serve `make_app(url)`, and give that address."""
    bound, url = free_socket()
    with running(contextlib.nullcontext(make_app(url)), bound):
        yield url
