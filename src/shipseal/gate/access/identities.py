"""Adding, listing and removing identities."""

import uuid

import msgspec

from shipseal.canonical import canonical, digest
from shipseal.errors import (
    DeniedError,
    InputError,
    NotFoundError,
    RefusedError,
    UnauthenticatedError,
)
from shipseal.gate import events
from shipseal.gate.access.authentication import keys_of
from shipseal.gate.reviews import lifecycle
from shipseal.gate.transaction import Gate, Transaction
from shipseal.limits import LIMITS
from shipseal.messages.addresses import check_private
from shipseal.messages.api import GrantRevocation, IdentityParts, NewIdentity
from shipseal.model.duties import check_alias
from shipseal.model.identity import Caller, Identity, Provider
from shipseal.model.names import DEFAULT_TENANT, check_identity, check_name, check_text
from shipseal.store import identities as stored
from shipseal.trust.keys import PublicKey
from shipseal.trust.tokens import verify_grant

_SAME_FOR_ALL = {"iss", "aud", "email_verified"}
_SHORTEST_KEY_ID = 8


def add(gate: Gate, caller: Caller, new: NewIdentity) -> Identity:
    """Make an identity, or give one that exists more roles, groups, aliases or credentials."""
    tenant = _tenant(caller, new.tenant)
    _check(new)
    if new.provider and caller.tenant != DEFAULT_TENANT:
        # The services fetch from an issuer, and its tokens are matched across all tenants.
        raise DeniedError(
            f"only an admin of the tenant {DEFAULT_TENANT} may name an issuer",
            remedy=f"Ask one to add the identity with --tenant {tenant}.",
        )
    key = PublicKey.from_pem(new.public_key.encode(), "the public key") if new.public_key else None
    with gate.transaction(tenant, caller.actor) as transaction:
        # A key is unique among all tenants, and the log's lock is the one that they share.
        transaction.hold_log()
        old = stored.by_name(transaction.db, tenant, new.name) or Identity(
            id=uuid.uuid4().hex, tenant=tenant, name=new.name, kind=new.kind, rights=()
        )
        if old.reviewer or old.kind != new.kind:
            raise RefusedError(f"{new.name} exists already, as a {old.kind}")
        if key and any(
            other.id != old.id for other in stored.with_credential(transaction.db, key.id)
        ):
            raise RefusedError("that key belongs to another identity")
        if new.provider:
            _check_distinct(transaction, old, new.provider)
        fresh = (new.provider,) if new.provider and new.provider not in old.providers else ()
        identity = msgspec.structs.replace(
            old,
            rights=tuple(sorted({*old.rights, *new.rights})),
            keys=tuple(dict.fromkeys((*old.keys, key.pem))) if key else old.keys,
            providers=old.providers + fresh,
            groups=tuple(sorted({*old.groups, *new.groups})),
            aliases=tuple(sorted({*old.aliases, *(alias.strip() for alias in new.aliases)})),
        )
        if not identity.keys and not identity.providers:
            raise InputError(
                f"{new.name} needs a credential",
                remedy="Give --key-out, --public-key, or --issuer with --claim.",
            )
        save(transaction, identity)
        changed = (old.groups, old.other_names) != (identity.groups, identity.other_names)
        if changed and old.rights:
            lifecycle.wake(transaction, f"The groups or aliases of {new.name} changed.")
        return identity


def remove(gate: Gate, caller: Caller, name: str, tenant: str = "") -> Identity:
    """Remove an identity. Raises RefusedError for the default tenant's last admin."""
    tenant = _tenant(caller, tenant)
    with gate.transaction(tenant, caller.actor) as transaction:
        identity = _named(transaction, name)
        _check_another_admin(transaction, identity)
        stored.remove(transaction.db, identity)
        transaction.log(events.IdentityRemoved(identity=name, id=identity.id))
        lifecycle.wake(transaction, "An identity was removed.")
        return identity


def remove_parts(gate: Gate, caller: Caller, name: str, parts: IdentityParts) -> Identity:
    """Take keys, roles, groups or aliases from an identity, and return what is left of it.

    Raises NotFoundError for one that it lacks, and RefusedError for its last credential or role.
    """
    with gate.transaction(_tenant(caller, parts.tenant), caller.actor) as transaction:
        old = _named(transaction, name)
        gone = {_key_id(old, prefix) for prefix in parts.keys}
        for what, asked, held in (
            ("role", parts.roles, [right.role for right in old.rights]),
            ("group", parts.groups, old.groups),
            ("alias", parts.aliases, old.aliases),
        ):
            if lacking := set(asked) - set(held):
                raise NotFoundError(
                    f"{name} has no {what} {min(lacking)[:140]!r}",
                    remedy="`shipseal identity list` shows what it has.",
                )
        identity = msgspec.structs.replace(
            old,
            keys=tuple(key.pem for key in keys_of(old).values() if key.id not in gone),
            rights=tuple(right for right in old.rights if right.role not in parts.roles),
            groups=tuple(group for group in old.groups if group not in parts.groups),
            aliases=tuple(alias for alias in old.aliases if alias not in parts.aliases),
        )
        roleless = parts.roles and not identity.rights
        if roleless or not (identity.keys or identity.providers):
            raise RefusedError(
                f"{name} would be left with no {'role' if roleless else 'credential'}",
                remedy=f"Add another first, or run `shipseal identity remove {name}`.",
            )
        if "admin" in parts.roles:
            _check_another_admin(transaction, old)
        save(transaction, identity)
        if parts.roles or parts.groups or parts.aliases:
            lifecycle.wake(transaction, f"The roles, groups or aliases of {name} changed.")
        return identity


def revoke_grant(gate: Gate, caller: Caller, asked: GrantRevocation) -> str:
    """End one grant, and all that were made under it, as its signer or an admin.

    Returns the name of the identity that it was for. Raises NotFoundError if it is not in force.
    """
    with gate.transaction(caller.tenant, caller.actor) as transaction:
        now = int(transaction.now.timestamp())
        everyone = stored.of_tenant(transaction.db, caller.tenant)
        holders = {key_id: identity for identity in everyone for key_id in keys_of(identity)}
        try:
            grant = verify_grant(
                asked.grant.strip().partition(",")[0],
                lambda key_id: keys_of(holders[key_id])[key_id] if key_id in holders else None,
                now,
            )
        except UnauthenticatedError:
            raise NotFoundError(
                "there is no such grant in this tenant, or it has expired",
                remedy="Give the text that `shipseal grant` printed.",
            ) from None
        grantor = holders[grant.key_id]
        if grantor.id != caller.identity.id:
            caller.require(("admin",), "", "")
        if grant.id not in grantor.revoked_grants:
            # Kept for twice the skew, since another replica's clock may lag this one's.
            forgotten = now - 2 * LIMITS.clock_skew_seconds
            revoked = {key: end for key, end in grantor.revoked_grants.items() if end >= forgotten}
            revoked[grant.id] = grant.expires
            save(transaction, msgspec.structs.replace(grantor, revoked_grants=revoked))
        return grant.grantee


def listing(gate: Gate, caller: Caller, tenant: str = "") -> list[Identity]:
    """List a tenant's identities for an admin, without the reviewer's own."""
    tenant = _tenant(caller, tenant)
    with gate.database.read() as db:
        return [identity for identity in stored.of_tenant(db, tenant) if not identity.reviewer]


def save(transaction: Transaction, identity: Identity) -> None:
    """Store and log an identity. It checks no rights."""
    event = as_saved(identity)
    stored.save(transaction.db, identity, event.keys.split())
    transaction.log(event)


def as_saved(identity: Identity) -> events.IdentitySaved:
    """Describe an identity as the log does."""
    return events.IdentitySaved(
        identity=identity.name,
        id=identity.id,
        kind=identity.kind,
        rights=canonical(identity.rights).decode(),
        keys=" ".join(keys_of(identity)),
        providers_sha256=digest(identity.providers) if identity.providers else "",
        groups=" ".join(identity.groups),
        aliases_sha256=digest(identity.aliases) if identity.aliases else "",
        revoked_grants=" ".join(sorted(identity.revoked_grants)),
    )


def _named(transaction: Transaction, name: str) -> Identity:
    identity = stored.by_name(transaction.db, transaction.tenant, check_identity(name))
    if identity is None or identity.reviewer:
        raise NotFoundError(f"there is no identity {name}")
    return identity


def _check_another_admin(transaction: Transaction, identity: Identity) -> None:
    others = (i for i in stored.of_tenant(transaction.db, identity.tenant) if i.id != identity.id)
    if identity.tenant == DEFAULT_TENANT and not any(
        Caller((other,)).may(("admin",), "", "") for other in others
    ):
        raise RefusedError(f"{identity.name} is the last admin", remedy="Add another admin first.")


def _key_id(identity: Identity, prefix: str) -> str:
    held = keys_of(identity)
    found = [key_id for key_id in held if key_id.startswith(prefix.lower())]
    if len(prefix) < _SHORTEST_KEY_ID or len(found) != 1:
        raise NotFoundError(
            f"{prefix[:64]!r} does not name one key of {identity.name}",
            remedy=f"Give {_SHORTEST_KEY_ID} or more characters of its id. It has: "
            f"{', '.join(key_id[:16] for key_id in held) or 'no key'}.",
        )
    return found[0]


def _tenant(caller: Caller, asked: str) -> str:
    # An admin of one service could otherwise make itself admin of all.
    caller.require(("admin",), "", "")
    if asked in ("", caller.tenant):
        return caller.tenant
    caller.require_operator()
    return check_name("tenant", asked)


def _check(new: NewIdentity) -> None:
    check_identity(new.name)
    for group in new.groups:
        check_name("group", group)
    for alias in new.aliases:
        check_alias("alias", alias)
    for right in new.rights:
        for service in right.services:
            check_name("service", service)
        for environment in right.environments:
            check_name("environment", environment)
        if right.role == "approve" and new.kind != "person":
            raise InputError(f"only a person can approve, and {new.name} is a {new.kind}")
    if new.provider:
        _check_provider(new.provider)


def _check_distinct(transaction: Transaction, identity: Identity, provider: Provider) -> None:
    """A token that matches two identities is refused, so one's claims must not hold another's."""
    new = provider.claims.items()
    for other in stored.with_credential(transaction.db, provider.issuer):
        theirs = (p.claims.items() for p in other.providers if p.issuer == provider.issuer)
        if other.id != identity.id and any(new <= old or old <= new for old in theirs):
            raise RefusedError(
                f"a token with these claims could also match {other.name} (tenant {other.tenant})",
                remedy="Give each of the two a claim that the other's tokens do not hold.",
            )


def _check_provider(provider: Provider) -> None:
    check_private(check_text("issuer", provider.issuer))
    if set(provider.issuer) & set("?#"):
        raise InputError("an issuer's address has no query and no fragment")
    check_text("audience", provider.audience)
    for text in (*provider.claims, *provider.claims.values()):
        check_text("claim", text)
    if not provider.claims.keys() - _SAME_FOR_ALL or not all(provider.claims.values()):
        raise InputError(
            "an issuer needs a claim that says who the caller is, or all its users would match",
            remedy="Add --claim, such as repository_id=123456.",
        )
