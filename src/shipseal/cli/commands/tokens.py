"""`shipseal token` and `shipseal grant`."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from shipseal.cli import options, output
from shipseal.cli.connect import own_home
from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.messages.addresses import local_reviewer, normal_url

if TYPE_CHECKING:
    from shipseal.client.credentials import KeyCredential


def _seconds(default: int, *, most: int) -> Callable[[options.F], options.F]:
    kind, about = click.IntRange(1, most), "How long it lasts."
    return click.option("--seconds", type=kind, default=default, show_default=True, help=about)


@click.command(
    epilog=options.example(
        'curl -H "Authorization: Bearer $(shipseal token)" http://127.0.0.1:8001/api/reviews',
        "shipseal token --audience http://127.0.0.1:8000/mcp",
    )
)
@click.option(
    "--audience",
    "--reviewer",
    "--tools",
    "audience",
    default=local_reviewer(),
    show_default=True,
    envvar="SHIPSEAL_REVIEWER",
    metavar="URL",
    help="The one service that will accept it.",
)
@_seconds(LIMITS.token_seconds, most=LIMITS.longest_token_seconds)
@options.json_option
def token(audience: str, seconds: int) -> None:
    """Print a bearer token for another client, signed by SHIPSEAL_KEY or the home's owner."""
    from shipseal.trust.tokens import issue_token

    holder, audience, now = _key_holder(), normal_url(audience), int(time.time())
    text = issue_token(holder.key, audience, now, seconds=seconds, grants=holder.grants)
    output.result({"token": text, "audience": audience, "expires": now + seconds})
    output.say(text)


@click.command(epilog=options.example("export SHIPSEAL_GRANT=$(shipseal grant coding-agent)"))
@click.argument("delegate")
@_seconds(3_600, most=LIMITS.longest_grant_seconds)
@options.json_option
def grant(delegate: str, seconds: int) -> None:
    """Let the identity DELEGATE act for you, with the rights that you both have.

    It sets SHIPSEAL_GRANT to what is printed, beside its own SHIPSEAL_KEY.
    """
    from shipseal.model.names import check_identity
    from shipseal.trust.tokens import issue_grant

    holder, now = _key_holder(), int(time.time())
    chain = ",".join(
        (issue_grant(holder.key, check_identity(delegate), now, seconds), *holder.grants)
    )
    output.result({"grant": chain, "expires": now + seconds})
    output.say(chain)


def _key_holder() -> "KeyCredential":
    from shipseal.client.credentials import own_key

    if holder := own_key(own_home()):
        return holder
    raise InputError(
        "there is no key to sign with", remedy="Set SHIPSEAL_KEY, or run `shipseal init`."
    )
