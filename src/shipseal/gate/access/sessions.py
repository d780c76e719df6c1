"""Browsers' sessions. The browser keeps one; every replica can check it; none stores it."""

import hmac
from collections.abc import Collection
from secrets import token_hex
from typing import TypeVar

import msgspec
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OctKey

from shipseal.errors import UnauthenticatedError
from shipseal.gate import secrets
from shipseal.gate.access import authentication
from shipseal.gate.keyring import active_key
from shipseal.gate.transaction import Gate
from shipseal.limits import LIMITS
from shipseal.model.identity import Caller, Identity
from shipseal.store import identities, nonces
from shipseal.store.database import DbConnection
from shipseal.store.keys import public_keys
from shipseal.trust.tokens import Claims

_SESSION = "session"
_T = TypeVar("_T")


def sign(gate: Gate, purpose: str, value: object) -> str:
    """Sign a value for a browser to bring back. The browser can read it, and cannot change it."""
    key = gate.database.query(_key, gate, purpose)
    return jws.serialize_compact({"alg": "HS256"}, msgspec.json.encode(value), key)


def unsign(gate: Gate, db: DbConnection, purpose: str, text: str, kind: type[_T]) -> _T:
    """Return a value that `sign` gave for this purpose. Raises UnauthenticatedError otherwise."""
    try:
        signed = jws.deserialize_compact(text, _key(db, gate, purpose), ["HS256"])
        return msgspec.json.decode(signed.payload, type=kind)
    except (JoseError, ValueError, TypeError):
        raise UnauthenticatedError(f"no valid {purpose} cookie") from None


def begin(gate: Gate, caller: Caller) -> str:
    """Start a session for the caller, and return its cookie's value."""
    now = seconds(gate)
    session = Claims(
        iss=_SESSION,
        sub=caller.identity.id,
        iat=now,
        exp=now + LIMITS.session_seconds,
        jti=token_hex(16),
        keys=_key_marks(caller.identity),
    )
    return sign(gate, _SESSION, session)


def resume(gate: Gate, cookie: str) -> tuple[Caller, Claims]:
    """Return a cookie's caller, with the roles that it has now. Raises UnauthenticatedError."""
    with gate.database.read() as db:
        session = unsign(gate, db, _SESSION, cookie, Claims)
        chain = identities.chain(db, [session.sub])
        if (
            chain is None
            or not set(session.keys) <= set(_key_marks(chain[0]))
            or session.exp <= seconds(gate)
            or nonces.is_spent(db, session.iss, session.jti)
        ):
            raise UnauthenticatedError("the session has ended")
    return Caller(chain), session


def end(gate: Gate, claims: Claims) -> None:
    """End a session, or use up a link, on every replica. A copy of it is then of no use."""
    authentication.spend(gate.database, claims, seconds(gate))


def open_link(gate: Gate, token: str, audiences: Collection[str]) -> tuple[Caller, Claims]:
    """Return the caller whom a one-use link would sign in, without using the link up."""
    with gate.database.read() as db:
        caller, claims = authentication.authenticate(
            db, token, audiences, seconds(gate), via_reviewer=False
        )
        if nonces.is_spent(db, claims.iss, claims.jti):
            raise UnauthenticatedError("the link has been used")
    # A session would outlast the grant, and would not say for whom its holder acts.
    if caller.actor.acts_for:
        raise UnauthenticatedError("the link acts for someone")
    if claims.exp - claims.iat > LIMITS.token_seconds:
        raise UnauthenticatedError("the link lives too long")
    return caller, claims


def seconds(gate: Gate) -> int:
    """Give the gate's time in whole seconds since the epoch."""
    return int(gate.clock().timestamp())


def _key_marks(identity: Identity) -> tuple[str, ...]:
    return tuple(key_id[:12] for key_id in authentication.keys_of(identity))


def _key(db: DbConnection, gate: Gate, purpose: str) -> OctKey:
    """Give the key of one kind of cookie. Any change of the card key ends every session."""
    scope = f"{purpose} {active_key(public_keys(db), 'card').id}"
    return OctKey.import_key(
        hmac.digest(secrets.get(gate, db, secrets.SESSIONS), scope.encode(), "sha256")
    )
