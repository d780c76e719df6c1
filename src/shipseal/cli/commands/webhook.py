"""`shipseal webhook`."""

from typing import TYPE_CHECKING, Any, get_args

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.messages.notices import NewWebhook, Webhook, WebhookFormat

if TYPE_CHECKING:
    from shipseal.workflows.session import Target


@click.group(epilog=options.example("shipseal webhook list"))
def webhook() -> None:
    """Be told when a review needs approval, or a release is sealed, refused or revoked."""


@webhook.command(epilog=options.example("shipseal webhook add https://chat.example.org/hooks/4f1c"))
@click.argument("url")
@click.option("--service", "services", multiple=True, metavar="NAME", help="Only this one's.")
@click.option("--env", "environments", multiple=True, metavar="NAME", help="Only this one's.")
@click.option(
    "--format",
    type=click.Choice(get_args(WebhookFormat)),
    help="Of the body. By default mattermost for the address of such a hook, else standard.",
)
@target_options
@options.json_option
def add(target: "Target", **fields: Any) -> None:
    """Add a webhook, and print the secret that its requests are signed with."""
    new = NewWebhook(**fields)
    added = call(target, lambda session: session.api.post("webhooks", new, Webhook))
    output.result(added)
    output.say(
        f"Added the webhook {added.id}, to {added.origin}, in the {added.format} format.",
        fg="green",
    )
    output.say(f"Its signing secret is shown only now: {added.secret}")


@webhook.command("list", epilog=options.example("shipseal webhook list"))
@target_options
@options.json_option
def listing(target: "Target") -> None:
    """List the webhooks, with the number of notices that each has yet to take."""
    found = call(target, lambda session: session.api.get("webhooks", list[Webhook]))
    if output.wants_json():
        output.print_json({"webhooks": found})
    else:
        output.table(
            ("ID", "ORIGIN", "SERVICES", "ENVIRONMENTS", "PENDING", "STATE"),
            (
                (
                    h.id,
                    h.origin,
                    _all_or(h.services),
                    _all_or(h.environments),
                    h.pending,
                    "gone" if h.gone else "active",
                )
                for h in found
            ),
        )
        for hook in (each for each in found if each.gone):
            output.warn(
                f"{hook.origin} answered 410 Gone at {hook.gone}, and is sent nothing. "
                f"Run `shipseal webhook remove {hook.id}`, and add an address that works."
            )


@webhook.command(epilog=options.example("shipseal webhook remove 9c1f04be7a52d3e8"))
@click.argument("webhook_id", metavar="ID")
@target_options
@options.json_option
def remove(webhook_id: str, target: "Target") -> None:
    """Remove a webhook, and its undelivered notices."""
    from shipseal.client.api import path

    removed = call(target, lambda s: s.api.delete(path("webhooks", webhook_id), Webhook))
    output.result(removed)
    output.say(f"Removed the webhook to {removed.origin}.")


def _all_or(names: tuple[str, ...]) -> str:
    return ", ".join(names) or "all"
