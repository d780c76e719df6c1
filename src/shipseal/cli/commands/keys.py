"""`shipseal key` and `shipseal trust`."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click
from msgspec.structs import replace

from shipseal.cli import options, output
from shipseal.cli.connect import call, target_options
from shipseal.errors import NotFoundError
from shipseal.files.output_kinds import PUBLIC_KEY, TRUST_FILE
from shipseal.files.outputs import check_distinct, check_output, write_output

if TYPE_CHECKING:
    from shipseal.trust.trustfile import Trust
    from shipseal.workflows.session import Target

_MOST_LISTED = 100


@click.group(epilog=options.example("shipseal key rotate"))
def key() -> None:
    """Make a key, or rotate or revoke one of the reviewer's."""


@key.command(
    epilog=options.example(
        "shipseal key generate --out signing.pem --trust-out trust.json",
        "shipseal key generate --out me.pem --public-out me.pub",
    )
)
@options.save_option
@click.option(
    "--public-out", type=options.PATH, metavar="FILE", help="For `identity add --public-key`."
)
@click.option(
    "--trust-out",
    type=options.PATH,
    metavar="FILE",
    help="A trust file for the seals that it makes as SHIPSEAL_SIGNING_KEY. In one that exists, "
    "it succeeds the current key.",
)
@click.option(
    "--signer",
    metavar="URI",
    help="Make no key, and write those files for one in Vault, a PKCS#11 token or a cloud's KMS.",
)
@options.json_option
def generate(
    out: Path | None,
    public_out: Path | None,
    trust_out: Path | None,
    signer: str | None,
) -> None:
    """Make a private key, for SHIPSEAL_SIGNING_KEY or for an identity. It needs no home."""
    from shipseal.files.keys import new_key_file
    from shipseal.trust.keys import SigningKey
    from shipseal.trust.signers.remote import RemoteSigner
    from shipseal.workflows import serverless

    if signer is not None and (out or not (public_out or trust_out)):
        raise click.UsageError("--signer takes --trust-out or --public-out, and no --out.")
    check_distinct((out, public_out, trust_out))
    for path, kind in ((public_out, PUBLIC_KEY), (trust_out, TRUST_FILE)):
        if path:
            check_output(path, kind)
    earlier = serverless.existing_trust(trust_out) if trust_out else None
    made: RemoteSigner | SigningKey
    if signer is None:
        made = new_key_file(out) if out else SigningKey.generate()
    else:
        made = RemoteSigner.tried(signer)
    trusted = serverless.trusting(made.public, earlier)
    if public_out:
        write_output(public_out, PUBLIC_KEY, made.public.pem.encode())
    if trust_out:
        write_output(trust_out, TRUST_FILE, trusted.to_json())
    public = {"id": made.public.id, "public_key": made.public.pem}
    if isinstance(made, RemoteSigner):
        output.result(public | {"signer": made.uri})
        output.say(f"For the key {made.public.id[:16]}, set SHIPSEAL_SIGNING_KEY to {made.uri}")
    elif out:
        output.result(public | {"file": str(out)})
        output.say(f"Wrote the key {made.public.id[:16]} to {out}. Keep it secret.")
    else:
        output.result(public | {"private_key": made.pem.decode()})
        output.print_file(made.pem.decode())


@key.command(
    epilog=options.example("shipseal key rotate", "shipseal key rotate --signer hashivault://seal")
)
@click.option(
    "--use",
    type=click.Choice(["seal", "card"]),
    default="seal",
    show_default=True,
    help="The key that signs seals and the log, or the one that signs the Agent Card.",
)
@options.signer_option
@click.option(
    "--old-key-lost",
    is_flag=True,
    help="Go on without the old key's signature. Every verifier then needs a new trust file.",
)
@target_options
@options.json_option
def rotate(
    use: Literal["seal", "card"],
    signer: str | None,
    old_key_lost: bool,
    target: "Target",
) -> None:
    """Replace the reviewer's key. The old one vouches for it, and its seals stay good."""
    from shipseal.gate.admin import next_key
    from shipseal.messages.api import KeyChange

    if signer is not None and use != "seal":
        raise click.UsageError("Only the sealing key can be kept in a signer.")
    with next_key.offered(target.home, signer) as successor:
        asked = KeyChange(use=use, successor=successor, old_key_lost=old_key_lost)
        key_id = call(target, lambda s: s.api.post("keys/rotate", asked, str))
    uri = target.home.signer_uri(successor) if successor else ""
    if uri and not target.reviewer and target.home.is_served():
        output.warn(
            "a reviewer is serving this home, and needs the same variables for the signer. "
            "If it lacks them, restart it with them."
        )
    output.result({"id": key_id, **({"signer": uri} if uri else {})})
    output.say(f"The {use} key is now {key_id[:16]}{f', at {uri}' if uri else '.'}", fg="green")
    if uri:
        output.say("The home keeps no retired sealing key. Delete any from its backups too.")
    if old_key_lost:
        output.say("Older trust files accept no new seal: hand out a new `shipseal trust export`.")
    else:
        output.say(
            "Older trust files go on trusting the old key, until a new `shipseal trust export`."
        )


@key.command(epilog=options.example("shipseal key revoke 4f1c9a7be2d05c38"))
@click.argument("key_id", metavar="ID")
@options.signer_option
@target_options
@options.json_option
def revoke(key_id: str, signer: str | None, target: "Target") -> None:
    """Withdraw all trust from a key that leaked. Nothing that it signed verifies any more."""
    from shipseal.client.api import path
    from shipseal.gate.admin import next_key
    from shipseal.messages.api import KeyRevocation
    from shipseal.workflows.stored import list_reviews

    with next_key.offered(target.home, signer) as successor:
        route, asked = path("keys", key_id, "revoke"), KeyRevocation(successor=successor)
        whole = call(target, lambda s: s.api.post(route, asked, str))
    dead = call(target, lambda s: list_reviews(s, _MOST_LISTED, state=("key_revoked",)))
    output.result({"id": whole, "needs_review": dead.reviews, "more": bool(dead.next)})
    output.say(f"Revoked the key {whole[:16]}.", fg="green")
    output.say("Give every verifier and client a new `shipseal trust export`.")
    if dead.reviews:
        output.say("These releases have no seal that verifies. Review each that you still deploy:")
    # The oldest comes first, since a promotion needs the seal of the environment before it.
    for each in reversed(dead.reviews):
        release = f"{each.service}@{each.version}"
        output.say(f"  shipseal review {release} --env {each.environment} --recorded")
    if dead.next:
        output.say("There are more: see `shipseal list --state key_revoked`.")


@click.group(epilog=options.example("shipseal trust export > trust.json"))
def trust() -> None:
    """Export what a verifier needs."""


@trust.command(
    epilog=options.example("shipseal trust export > trust.json", "shipseal trust export --pem")
)
@click.option(
    "--pem", is_flag=True, help="Only the sealing keys that are not revoked, newest first."
)
@click.option(
    "--key", "key_id", default="", metavar="ID", help="With --pem: only this one, for cosign."
)
@options.save_option
@target_options
@options.json_option
def export(pem: bool, key_id: str, out: Path | None, target: "Target") -> None:
    """Print the trust file: the reviewer's public keys, and its revocations so far."""
    from shipseal.model.records import timestamp
    from shipseal.workflows.log import trust_to_replace

    if key_id and not pem:
        raise click.UsageError("--key needs --pem.")
    found = trust_to_replace(target, out)
    found = replace(found, exported_at=timestamp(datetime.datetime.now(datetime.UTC)))
    text = _sealing_keys(found, key_id) if pem else found.to_json().decode()
    if out:
        write_output(out, PUBLIC_KEY if pem else TRUST_FILE, text.encode())
    output.result({"pem": text} if pem else found)
    if not out:
        output.print_file(text)


def _sealing_keys(found: "Trust", key_id: str) -> str:
    """The current key leads, since cosign reads only the first of a file."""
    good = [key for key in found.keys if key.use == "seal" and not key.revoked]
    good.sort(key=lambda key: (not key.not_after, key.not_after), reverse=True)
    chosen = [key for key in good if key.id.startswith(key_id)]
    if key_id and len(chosen) != 1:
        raise NotFoundError(
            f"{key_id[:64]!r} does not name one sealing key that is not revoked",
            remedy=f"Name one of these: {', '.join(key.id[:16] for key in good)}.",
        )
    return "".join(key.pem for key in chosen)
