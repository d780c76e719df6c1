"""`shipseal identity`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.client.api import path
from shipseal.errors import ShipsealError
from shipseal.messages.api import GrantRevocation, IdentityParts, NewIdentity
from shipseal.model.identity import Identity, Provider, Right, Role
from shipseal.model.names import check_identity
from shipseal.model.records import IdentityKind

if TYPE_CHECKING:
    from shipseal.workflows.session import Target

_tenant = click.option("--tenant", default="", metavar="NAME", help="Another than your own.")
_groups = click.option(
    "--group", "groups", multiple=True, metavar="NAME", help="A group, for `[approvals] from`."
)
_aliases = click.option(
    "--alias",
    "aliases",
    multiple=True,
    metavar="NAME_OR_EMAIL",
    help="Its holder's name in git or on a CI platform.",
)


@click.group(epilog=options.example("shipseal identity list"))
def identity() -> None:
    """Say who may use the gate, and for what."""


@identity.command(
    epilog=options.example(
        "shipseal identity add approver --kind person --role approve --key-out approver.pem",
        "shipseal identity add ci --kind service --role record --role review --service shop \\",
        "  --issuer https://token.actions.githubusercontent.com --claim repository_id=123456",
    )
)
@click.argument("name")
@click.option(
    "--kind", type=click.Choice(get_args(IdentityKind)), help="Needed for a new identity."
)
@click.option(
    "--role",
    "roles",
    type=click.Choice(get_args(Role)),
    multiple=True,
    help="Needed for a new identity.",
)
@click.option("--service", "services", multiple=True, metavar="NAME", help="Only for this one.")
@click.option("--env", "environments", multiple=True, metavar="NAME", help="Only in this one.")
@click.option("--key-out", type=options.PATH, metavar="FILE", help="Make a key, and save it here.")
@click.option("--public-key", type=options.PATH, metavar="FILE", help="Its own key, as PEM.")
@click.option("--issuer", metavar="URL", help="Its OpenID Connect provider.")
@click.option("--claim", "claims", multiple=True, metavar="K=V", help="Its tokens must hold this.")
@click.option(
    "--audience", default="", metavar="ID", help="Its tokens' `aud`, if not the service's address."
)
@_groups
@_aliases
@_tenant
@target_options
@options.json_option
def add(
    name: str,
    kind: IdentityKind | None,
    roles: tuple[Role, ...],
    services: tuple[str, ...],
    environments: tuple[str, ...],
    key_out: Path | None,
    public_key: Path | None,
    issuer: str | None,
    claims: tuple[str, ...],
    audience: str,
    groups: tuple[str, ...],
    aliases: tuple[str, ...],
    tenant: str,
    target: "Target",
) -> None:
    """Add an identity, or give one that exists more roles, groups, aliases or credentials."""
    from shipseal.client.problems import UnavailableError
    from shipseal.files.keys import new_key_file, read_public_key

    if key_out and public_key:
        raise click.UsageError("Give --key-out or --public-key, not both.")
    if (services or environments) and not roles:
        raise click.UsageError("--service and --env limit a --role, and none was given.")
    provider = _provider(issuer, claims, audience)
    if kind is None or not roles:
        kind = next((kind or i.kind for i in _fetch(target, tenant) if i.name == name), None)
    if kind is None:
        raise click.UsageError("No identity has that name yet. Give --kind and --role.")
    pem = read_public_key(public_key).pem if public_key else ""
    if key_out:
        pem = new_key_file(key_out).public.pem
    scope = tuple(sorted(set(services))), tuple(sorted(set(environments)))
    rights = tuple(Right(role, *scope) for role in roles)
    new = NewIdentity(
        name=name,
        kind=kind,
        rights=rights,
        tenant=tenant,
        public_key=pem,
        provider=provider,
        groups=groups,
        aliases=aliases,
    )
    try:
        added = call(target, lambda session: session.api.post("identities", new, Identity))
    except ShipsealError as error:
        # With no answer, the key may have been registered.
        if key_out and not isinstance(error, UnavailableError):
            key_out.unlink()
        raise
    output.result(added)
    output.say(f"{added.name} ({added.kind}) may now: {_rights(added)}", fg="green")
    if key_out:
        output.say(f"Its holder sets SHIPSEAL_KEY={key_out}")


@identity.command("list", epilog=options.example("shipseal identity list"))
@_tenant
@target_options
@options.json_option
def listing(tenant: str, target: "Target") -> None:
    """List the identities."""
    found = _fetch(target, tenant)
    output.result({"identities": found})
    rows = (
        (i.name, i.kind, _rights(i), _credentials(i), ", ".join(i.groups), ", ".join(i.aliases))
        for i in found
    )
    output.table(("NAME", "KIND", "ROLES", "CREDENTIALS", "GROUPS", "ALIASES"), rows)


@identity.command(
    epilog=options.example(
        "shipseal identity remove ci", "shipseal identity remove lead --role admin"
    )
)
@click.argument("name")
@click.option(
    "--role",
    "roles",
    type=click.Choice(get_args(Role)),
    multiple=True,
    help="A role, wherever it has it.",
)
@_groups
@_aliases
@_tenant
@target_options
@options.json_option
def remove(name: str, tenant: str, target: "Target", **parts: Any) -> None:
    """Remove an identity, or only the roles, groups and aliases that are given.

    It holds from the next call, and the pending approvals that rested on them lapse.
    """
    if any(parts.values()):
        _remove_parts(target, name, tenant=tenant, **parts)
        return
    route = path("identities", check_identity(name))
    removed = call(target, lambda session: session.api.delete(route, Identity, tenant=tenant))
    output.result(removed)
    output.say(f"Removed {removed.name}.")


@identity.group(epilog=options.example("shipseal identity key remove ci 4f1c9a7be2d05c38"))
def key() -> None:
    """Manage an identity's keys. `identity add` gives it another."""


@key.command("remove", epilog=options.example("shipseal identity key remove ci 4f1c9a7be2d05c38"))
@click.argument("name")
@click.argument("key_id", metavar="ID")
@_tenant
@target_options
@options.json_option
def remove_key(name: str, key_id: str, tenant: str, target: "Target") -> None:
    """Remove one key of an identity, by the id that `identity list` shows."""
    _remove_parts(target, name, tenant=tenant, keys=(key_id,))


@identity.group(epilog=options.example('shipseal identity grant remove "$SHIPSEAL_GRANT"'))
def grant() -> None:
    """Manage the grants that `shipseal grant` made."""


@grant.command("remove", epilog=options.example('shipseal identity grant remove "$SHIPSEAL_GRANT"'))
@click.argument("text", metavar="GRANT")
@target_options
@options.json_option
def remove_grant(text: str, target: "Target") -> None:
    """End one grant early, as the one who made it or as an admin."""
    delegate = call(target, lambda s: s.api.post("grants/revoke", GrantRevocation(grant=text), str))
    output.result({"delegate": delegate})
    output.say(f"That grant to {delegate} has ended.")


def _fetch(target: "Target", tenant: str) -> list[Identity]:
    return call(target, lambda s: s.api.get("identities", list[Identity], tenant=tenant))


def _remove_parts(target: "Target", name: str, **parts: Any) -> None:
    route = path("identities", check_identity(name), "remove")
    left = call(target, lambda session: session.api.post(route, IdentityParts(**parts), Identity))
    output.result(left)
    output.say(f"Removed. {left.name} may now: {_rights(left)}, with {_credentials(left)}")


def _provider(issuer: str | None, claims: tuple[str, ...], audience: str) -> Provider | None:
    if not issuer:
        if claims or audience:
            raise click.UsageError(f"{'--claim' if claims else '--audience'} needs --issuer.")
        return None
    pairs = {
        name: value for name, mark, value in (c.partition("=") for c in claims) if name and mark
    }
    if len(pairs) != len(claims):
        raise click.UsageError("Write each --claim as NAME=VALUE, and each name once.")
    return Provider(issuer, pairs, audience)


def _rights(identity: Identity) -> str:
    def spelled(right: Right) -> str:
        services = f" for {'/'.join(right.services)}" if right.services else ""
        environments = f" in {'/'.join(right.environments)}" if right.environments else ""
        return right.role + services + environments

    return ", ".join(map(spelled, identity.rights))


def _credentials(identity: Identity) -> str:
    from shipseal.trust.keys import PublicKey

    keys = [f"key {PublicKey.from_pem(p.encode(), identity.name).id[:16]}" for p in identity.keys]
    return ", ".join((*keys, *(provider.issuer for provider in identity.providers)))
