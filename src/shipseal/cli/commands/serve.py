"""`shipseal serve`."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from shipseal.cli import options
from shipseal.cli.connect import own_home
from shipseal.messages.addresses import ADMISSION_PORT, REVIEWER_PORT, TOOLS_PORT, local_tools


def _listening(port: int) -> Callable[[options.F], options.F]:
    return options.together(
        click.option("--host", default="127.0.0.1", show_default=True, help="Listen here."),
        click.option("--port", type=options.PORT, default=port, show_default=True),
        click.option("--url", metavar="URL", help="The address that clients use, if it differs."),
        click.option("--tls-cert", type=options.PATH, metavar="FILE", help="Serve TLS with this."),
        click.option("--tls-key", type=options.PATH, metavar="FILE", help="The certificate's key."),
        click.option(
            "--client-ca",
            type=options.PATH,
            metavar="FILE",
            help="Mutual TLS: admit only clients whose certificate this authority signed.",
        ),
        click.option("--behind-proxy", is_flag=True, help="A proxy in front of it ends TLS."),
    )


_open_calls = click.option(
    "--open-calls", is_flag=True, help="Let anyone make the calls that touch no state."
)


@click.group(epilog=options.example("shipseal serve tools", "shipseal serve reviewer"))
def serve() -> None:
    """Run one service in the foreground. It logs JSON lines to stderr, and SIGTERM drains it."""


@serve.command(epilog=options.example("shipseal serve tools --port 8000"))
@_listening(TOOLS_PORT)
@_open_calls
@click.option("--stdio", is_flag=True, help="Speak MCP on stdin and stdout, as SHIPSEAL_KEY.")
@options.unconfined_option
def tools(stdio: bool, open_calls: bool, allow_unconfined: bool, **listening: Any) -> None:
    """Run the MCP server, which builds manifests and parses reports."""
    from shipseal.hosting.homes import read_only_store
    from shipseal.hosting.listener import Listener, run_service
    from shipseal.hosting.tools import serve_on_stdio, tools_service

    home = own_home(allow_unconfined=allow_unconfined)
    if stdio:
        serve_on_stdio(home)
        return
    listener = Listener(**listening)
    with closing(database := read_only_store(home)):
        url = listener.address("/mcp")
        service = tools_service(database, url, home.settings, open_calls=open_calls)
        run_service(service, listener, home.settings)


@serve.command(epilog=options.example("shipseal serve reviewer --tools http://127.0.0.1:8000/mcp"))
@_listening(REVIEWER_PORT)
@_open_calls
@click.option(
    "--tools",
    "tools_url",
    default=local_tools(),
    show_default=True,
    envvar="SHIPSEAL_TOOLS",
    metavar="URL",
    help="The one MCP server that it talks to.",
)
@click.option(
    "--require-signed-requests",
    "signed_only",
    is_flag=True,
    help="Refuse a key holder's token unless it is for that one request.",
)
def reviewer(tools_url: str, open_calls: bool, signed_only: bool, **listening: Any) -> None:
    """Run the A2A server, which reviews and seals, with /api and the pages."""
    from shipseal.hosting.homes import home_gate
    from shipseal.hosting.listener import Listener, run_service
    from shipseal.hosting.reviewer import reviewer_service

    listener = Listener(**listening)
    gate = home_gate(own_home())
    with closing(gate.database):
        service = reviewer_service(
            gate, listener.address(), tools_url, open_calls=open_calls, signed_only=signed_only
        )
        run_service(service, listener, options.settings())


@serve.command(
    epilog=options.example(
        "shipseal serve admission --env production --trust trust.json --host 0.0.0.0 "
        "--tls-cert tls.crt --tls-key tls.key"
    )
)
@_listening(ADMISSION_PORT)
@options.env_option
@options.trust_option("The reviewer's trust file. It is read again when it changes.")
@click.option(
    "--reviewer",
    "reviewer_url",
    metavar="URL",
    help="Learn of revocations from this reviewer.  [default: SHIPSEAL_REVIEWER]",
)
@options.allow_option
@click.option("--audit", is_flag=True, help="Only warn of what would be refused, and admit it.")
def admission(
    environment: str,
    trust: Path,
    reviewer_url: str | None,
    allow: tuple[str, ...],
    audit: bool,
    **listening: Any,
) -> None:
    """Run the Kubernetes webhook at /validate, which admits only images with a standing seal."""
    from shipseal.admission.trust import CurrentTrust
    from shipseal.hosting.admission import admission_service
    from shipseal.hosting.listener import Listener, run_service
    from shipseal.workflows.verify import reviewer_to_ask

    listener, home = Listener(**listening, takes_tokens=False), own_home()
    asked = reviewer_to_ask(reviewer_url, home.settings, offline=False) or ""
    current = CurrentTrust(trust, environment, asked, home)
    service = admission_service(current, home.settings, allow=allow, audit=audit)
    run_service(service, listener, home.settings)
