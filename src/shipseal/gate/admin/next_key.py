"""Choosing the next sealing key. It is done in the home, so no URI ever reaches a reviewer's API.

Whoever can write to the home offers a key there. A request then names that key by its id alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shipseal.errors import DeniedError, InputError, RefusedError, ServiceError, ShipsealError
from shipseal.files import used_keys
from shipseal.files.home import Home
from shipseal.gate.keyring import trusted_key
from shipseal.gate.transaction import Gate, Transaction
from shipseal.trust.signers.remote import RemoteSigner
from shipseal.trust.trustfile import KeyUse, TrustedKey

#: What `--signer` takes for a new key file in the home.
IN_HOME = ("file", "file:")
_NEW_KEY = "Make a new key or key version in the signer, and give its URI."
#: The codes with which a gate that cannot serve says that it did nothing.
_REFUSALS = ("busy", "key_missing", "signer_unavailable", "store_behind")


def open_for_home(uri: str) -> RemoteSigner:
    """Open a signer by the URI that a home would keep, and prove that it signs that way."""
    signer = RemoteSigner.tried(uri)
    return signer if signer.uri == uri else RemoteSigner.tried(signer.uri)


def require_no_history(signer: RemoteSigner) -> None:
    """Raise RefusedError if a gate is known to have sealed with this key."""
    if earlier := used_keys.home_of(signer.public.id):
        raise RefusedError(
            f"the key {signer.public.id[:16]} already has a history, in the home {earlier}",
            remedy=f"{_NEW_KEY} To go on with that history, use that home or restore its backup.",
            code="key_reused",
        )


@contextmanager
def offered(home: Home, uri: str | None, *, recovering: bool = False) -> Iterator[str]:
    """Offer a URI's key to the home's reviewers while the block runs, and give the key's id.

    With no URI the id is empty. A recovery may offer a key that the lost history used.
    If the gate refuses the change, a key file that was made for it is deleted.
    """
    if uri is None:
        yield ""
        return
    if not home.has_history():
        raise InputError(
            "--signer works only in the reviewer's own home, and this folder holds no gate",
            source=str(home.path),
            remedy="Run it where that home is, with SHIPSEAL_HOME set to it. For a new gate, run "
            "`shipseal init --signer URI`.",
            code="signer_not_local",
        )
    if uri in IN_HOME:
        key_id = home.new_key().public.id
    else:
        signer = open_for_home(uri)
        if not recovering:
            if signer.public.id in home.used_key_ids():
                raise reused(trusted_key(signer, "seal", ""))
            require_no_history(signer)
        home.add_signer(key_id := signer.public.id, signer.uri)
    home.offer(key_id)
    try:
        yield key_id
    except ShipsealError as error:
        if _changed_nothing(error):
            home.discard_key(key_id)
        raise
    finally:
        home.withdraw_offer(key_id)
        if home.signer_uri(key_id) and key_id in home.used_key_ids():
            used_keys.remember(key_id, home.path)


def _changed_nothing(error: ShipsealError) -> bool:
    """Tell a refusal from a lost answer, after which the gate may be sealing with the key."""
    if isinstance(error, ServiceError):
        return isinstance(error, DeniedError) or error.code in _REFUSALS
    # A request that was sent twice finds the key taken by its first try.
    return error.code != "key_reused"


def prove(gate: Gate, key_id: str) -> TrustedKey | None:
    """Check that this process can sign with an offered key, and give it with no period.

    Call it before the transaction, since it waits for the signer. An empty id gives None.
    """
    if not key_id:
        return None
    if key_id not in gate.keyring.home.offered_key_ids():
        raise InputError(
            f"the key {key_id[:16]!r} is not on offer in the reviewer's home",
            remedy="Give --signer where that home is, with SHIPSEAL_HOME set to it.",
            code="signer_not_local",
        )
    return trusted_key(gate.keyring.proven(key_id), "seal", "")


def take(
    transaction: Transaction, use: KeyUse, chosen: TrustedKey | None, *, since: str
) -> TrustedKey:
    """Give the next key of this use: the `chosen` one, or else a new file in the home.

    Raises RefusedError rather than use a key twice, or leave a signer for a file unasked.
    """
    known = transaction.public_keys()
    if use == "seal" and chosen:
        if any(key.id == chosen.id for key in known):
            raise reused(chosen)
        return transaction.take_key(chosen, since=since)
    if use == "seal" and _seals_outside(transaction.gate.keyring.home, known):
        raise RefusedError(
            "the sealing key is kept outside the home, and no successor was named for it",
            remedy="Make a new key or key version in the signer. Then run this where the "
            "reviewer's home is, with --signer URI. For a key on the disk, give --signer file.",
            code="signer_required",
        )
    return transaction.new_key(use, since=since)


def reused(key: TrustedKey) -> RefusedError:
    """Make the error for a successor that is, or once was, one of this gate's keys."""
    return RefusedError(
        f"this gate has already had the key {key.id[:16]}, and a key serves only once",
        remedy=_NEW_KEY,
        code="key_reused",
    )


def _seals_outside(home: Home, known: Sequence[TrustedKey]) -> bool:
    """After a restore, the store or the home may not know the last key. The other then decides."""
    outside = home.signer_uris().keys()
    active = [key.id for key in known if key.use == "seal" and not key.not_after]
    has_file = any(home.key_path(each).exists() for each in active)
    return bool(outside - {key.id for key in known} if has_file else outside)
