"""The tokens that key holders sign for themselves, and the grants that let one act for another.

A token names only a key. Who holds it, and what they may do, is the store's to say.
"""

import secrets
from collections.abc import Callable, Collection
from typing import Annotated, Any

import msgspec
from joserfc import jws, jwt
from joserfc.errors import JoseError
from joserfc.jwk import ECKey
from msgspec import Meta, Struct
from msgspec.structs import replace

from shipseal.errors import InputError, UnauthenticatedError
from shipseal.limits import LIMITS
from shipseal.trust.keys import PublicKey, SigningKey

_ALGORITHMS = ["ES256"]
_TOKEN = "shipseal+jwt"
_GRANT = "shipseal-grant+jwt"
_LONGEST_CHAIN = 4

#: Finds a registered key by its id.
KeyLookup = Callable[[str], PublicKey | None]


class SignedRequest(Struct, frozen=True):
    """The one request that a one-use token is for."""

    method: str
    target: str
    body_sha256: str


class _Party(Struct, frozen=True):
    sub: str


class Claims(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The JWT claims of a token, a grant or a session."""

    iss: str
    sub: str
    iat: int
    exp: int
    #: A spent one is stored, so it must fit any database's key.
    jti: Annotated[str, Meta(pattern=r"^[!-~]{1,128}\Z")]
    aud: str = ""
    request: SignedRequest | None = None
    #: RFC 8693: the signer, where `sub` is the key that signed the last of `grants`.
    act: _Party | None = None
    grants: tuple[str, ...] = ()
    #: In a grant: the name of the identity that may act for its signer.
    may_act: _Party | None = None
    #: From the reviewer alone: the ids of the identities whose review it is working on.
    on_behalf_of: tuple[str, ...] = ()
    #: In a session: its identity's keys when it began. The removal of any of them ends it.
    keys: tuple[str, ...] = ()


class Grant(Struct, frozen=True):
    """A verified grant: the key that signed it, and the identity that may act for its holder."""

    key_id: str
    grantee: str
    id: str
    expires: int


class VerifiedToken(Struct, frozen=True):
    """A token whose signature, audience, lifetime and grants were verified."""

    key_id: str
    claims: Claims
    #: The first is to the token's signer, and each later one to the signer of the one before.
    grants: tuple[Grant, ...]


def issue_token(
    key: SigningKey,
    audience: str,
    now: int,
    *,
    seconds: int = LIMITS.token_seconds,
    request: SignedRequest | None = None,
    grants: tuple[str, ...] = (),
    on_behalf_of: tuple[str, ...] = (),
) -> str:
    """Sign a short-lived token for one service, with any grants that its holder acts under."""
    own = key.public.id
    subject = _header(grants[-1]).get("kid") if grants else own
    if not isinstance(subject, str):
        raise InputError("not a grant", remedy="Make one with `shipseal grant`.")
    claims = replace(
        _new_claims(key, now, seconds),
        sub=subject,
        aud=audience,
        request=request,
        act=_Party(own) if grants else None,
        grants=grants,
        on_behalf_of=on_behalf_of,
    )
    return _sign(key, _TOKEN, claims)


def is_only_for(token: str, audience: str) -> bool:
    """Tell whether a token is a JWT that names this audience and no other. It is not verified."""
    try:
        claims = msgspec.json.decode(jws.extract_compact(token.encode()).payload, type=dict)
    except (JoseError, ValueError, RecursionError):
        return False
    return claims.get("aud") in (audience, [audience])


def issue_grant(key: SigningKey, grantee: str, now: int, seconds: int) -> str:
    """Sign a grant that lets the named identity act for the key's holder for a while."""
    return _sign(key, _GRANT, replace(_new_claims(key, now, seconds), may_act=_Party(grantee)))


def is_key_token(token: str) -> bool:
    """Tell whether a token claims to be signed by a key holder. Nothing is verified."""
    return _header(token).get("typ") == _TOKEN


def verify_token(
    token: str, find_key: KeyLookup, audiences: Collection[str], now: int
) -> VerifiedToken:
    """Verify a token and its grants. Raises UnauthenticatedError. It checks no rights."""
    claims = _open(token, _TOKEN, find_key, now, LIMITS.longest_token_seconds)
    if claims.aud not in set(audiences):
        raise UnauthenticatedError("the token is addressed to another service")
    if len(claims.grants) > _LONGEST_CHAIN:
        raise UnauthenticatedError("the delegation chain is too long")
    grants = tuple(verify_grant(grant, find_key, now) for grant in claims.grants)
    expected = (grants[-1].key_id, _Party(claims.iss)) if grants else (claims.iss, None)
    if (claims.sub, claims.act) != expected:
        raise UnauthenticatedError("the token acts for someone without their grant")
    return VerifiedToken(claims.iss, claims, grants)


def verify_grant(grant: str, find_key: KeyLookup, now: int) -> Grant:
    """Verify one grant's signature and lifetime. Raises UnauthenticatedError."""
    claims = _open(grant, _GRANT, find_key, now, LIMITS.longest_grant_seconds)
    if claims.may_act is None:
        raise UnauthenticatedError("a grant names nobody who may act")
    return Grant(claims.iss, claims.may_act.sub, claims.jti, claims.exp)


def _new_claims(key: SigningKey, now: int, seconds: int) -> Claims:
    own = key.public.id
    return Claims(iss=own, sub=own, iat=now, exp=now + seconds, jti=secrets.token_hex(16))


def _sign(key: SigningKey, kind: str, claims: Claims) -> str:
    header = {"alg": "ES256", "typ": kind, "kid": key.public.id}
    payload = msgspec.json.encode(claims)
    return jws.serialize_compact(header, payload, ECKey.import_key(key.raw), _ALGORITHMS)


def _header(token: str) -> dict[str, Any]:
    try:
        return dict(jws.extract_compact(token.encode()).headers())
    except (JoseError, ValueError, TypeError):
        return {}


def _open(token: str, kind: str, find_key: KeyLookup, now: int, longest: int) -> Claims:
    header = _header(token)
    key_id = header.get("kid")
    if header.get("typ") != kind or not isinstance(key_id, str) or not key_id.isalnum():
        raise UnauthenticatedError(f"not a {kind}")
    key = find_key(key_id)
    if key is None:
        raise UnauthenticatedError(f"a {kind} is signed by an unknown key")
    registry = jwt.JWTClaimsRegistry(
        now=now, leeway=LIMITS.clock_skew_seconds, iss={"value": key_id}
    )
    try:
        raw = jwt.decode(token, ECKey.import_key(key.raw), _ALGORITHMS).claims
        claims = msgspec.convert(raw, Claims)  # which demands iss, iat and exp
        registry.validate({name: raw[name] for name in raw.keys() & {"iss", "exp", "iat", "nbf"}})
    except (JoseError, ValueError, TypeError, RecursionError) as error:
        reason = f"{type(error).__name__} {getattr(error, 'claim', '')}".strip()
        raise UnauthenticatedError(f"a {kind} is not valid: {reason}") from None
    if claims.exp - claims.iat > longest:
        raise UnauthenticatedError(f"a {kind} lives longer than {longest} s")
    return claims
