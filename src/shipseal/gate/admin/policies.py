"""Finding the policy that judges a service, and showing policies to those who may see them.

The store keeps each policy as it was written. The effective one is worked out from those when it
is needed, and becomes a stored file once it has judged a review.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import asdict, replace

from shipseal import canonical
from shipseal.errors import InputError, NotFoundError
from shipseal.messages.api import StoredPolicy
from shipseal.model.identity import SEE, Caller
from shipseal.model.names import check_name
from shipseal.policy.layers import Effective, Layer, flatten, same_settings, with_waivers_of
from shipseal.policy.parse import Policy, parse_policy
from shipseal.store import blobs, policies
from shipseal.store.database import DbConnection
from shipseal.store.policies import Version

#: What `_current` found, by lineage and service, so that it does not walk a long history again.
_KEPT_TEXTS: dict[tuple[str, str], Effective] = {}
_MOST_KEPT = 1024


@lru_cache(maxsize=32)
def parsed(content: bytes) -> Policy:
    """Parse an effective policy. The latest few are kept parsed."""
    return parse_policy(content, "the policy")


def layer_of(db: DbConnection, version: Version) -> Layer:
    """Read a stored policy's text."""
    scope = " in ".join(filter(None, (version.service, version.environment)))
    return Layer(f"the policy of {scope}", blobs.get(db, version.sha256))


def find(
    db: DbConnection, tenant: str, environment: str, service: str, sha256: str = ""
) -> StoredPolicy:
    """Return a service's effective policy, or an earlier one by its digest.

    The digest of a text as it was written gives the effective policy that was made from it, which
    may have another digest. Raises NotFoundError if there is none.
    """
    states = _states(policies.history(db, tenant, environment, service))
    found = None
    try:
        found = _current(db, states, service)
    except InputError:
        if not sha256:
            raise
    if sha256 and (found is None or found.sha256 != sha256):
        found = _by_digest(db, tenant, environment, service, sha256, states)
    if found is None:
        raise NotFoundError(
            f"no policy is set for {environment}",
            remedy=f"An admin sets one with `shipseal policy set FILE --env {environment}`; "
            "`shipseal policy init` writes a starter.",
            code="no_policy",
        )
    return found


def show(
    db: DbConnection, caller: Caller, environment: str, service: str = "", sha256: str = ""
) -> StoredPolicy:
    """Return a policy as `find` does, if the caller may see it.

    Whoever may see every service gets an environment's policy, or any by digest, as it was written.
    """
    check_name("environment", environment)
    caller.require(SEE, check_name("service", service) if service else None, environment)
    if caller.may(SEE, "", environment) and (sha256 or not service):
        versions = policies.history(db, caller.tenant, environment, service, sha256=sha256)
        if versions and versions[0].sha256:
            return _stored(versions[0], blobs.get(db, versions[0].sha256))
    return find(db, caller.tenant, environment, service, sha256)


def listing(db: DbConnection, caller: Caller) -> list[StoredPolicy]:
    """List the policies that are set, as written, less all that the caller may not see."""
    caller.require(SEE, None, None)

    def as_seen(version: Version) -> StoredPolicy:
        layer, place = layer_of(db, version), version.environment
        return _stored(version, with_waivers_of(layer, lambda name: caller.may(SEE, name, place)))

    versions = policies.in_force(db, caller.tenant)
    return [as_seen(v) for v in versions if caller.may(SEE, v.service or None, v.environment)]


class _State(NamedTuple):
    """The environment's policy and the service's own, as they stood together at one time."""

    environment: Version | None
    own: Version | None
    #: A digest of every version that led here.
    lineage: str = ""

    @property
    def is_set(self) -> bool:
        return bool(self.environment or self.own)

    def flattened(self, db: DbConnection, service: str) -> Effective:
        above, own = (layer_of(db, one) if one else None for one in (self.environment, self.own))
        return flatten(above, own, service)

    def stored(self, content: bytes) -> StoredPolicy:
        return _stored(next(filter(None, (self.own, self.environment))), content)


def _states(history: Sequence[Version]) -> list[_State]:
    """List what was in force after each change, the newest first."""
    states = [_State(None, None)]
    for version in reversed(history):
        lineage = canonical.sha256(
            f"{states[-1].lineage} {version.service} {version.sha256}".encode()
        )
        now, last = (version if version.sha256 else None), states[-1]._replace(lineage=lineage)
        states.append(last._replace(own=now) if version.service else last._replace(environment=now))
    return states[::-1]


def _current(db: DbConnection, states: Sequence[_State], service: str) -> StoredPolicy | None:
    """Flatten the newest state, but keep the earlier text while the settings are the same.

    Another service's first waiver, or the removal of its last, switches this service between the
    text as written and a rewritten one. That must not change the digest that people approved.
    """
    newest = states[0]
    if not newest.is_set:
        return None
    if known := _KEPT_TEXTS.get((newest.lineage, service)):
        return newest.stored(known.content)
    effective = newest.flattened(db, service)
    # An earlier version may be one that today's rules refuse.
    with suppress(InputError):
        for later, state in pairwise(states):
            if known := _KEPT_TEXTS.get((later.lineage, service)):
                effective = known
                break
            if not state.is_set:
                break
            earlier = state.flattened(db, service)
            edited = earlier.content != effective.content
            rewritten = earlier.rewritten or effective.rewritten
            if edited and not (rewritten and same_settings(earlier.content, effective.content)):
                break
            effective = earlier
    if len(_KEPT_TEXTS) >= _MOST_KEPT:
        _KEPT_TEXTS.clear()
    _KEPT_TEXTS[newest.lineage, service] = effective
    return newest.stored(effective.content)


def _by_digest(
    db: DbConnection,
    tenant: str,
    environment: str,
    service: str,
    sha256: str,
    states: Sequence[_State],
) -> StoredPolicy | None:
    def candidates() -> Iterator[_State]:
        given = policies.history(db, tenant, environment, service, one_run=True, sha256=sha256)
        yield from (_State(None, version) for version in given)
        yield from (state for state in states if state.is_set)
        yield from (_State(state.environment, None) for state in states if state.environment)
        given = policies.history(db, tenant, environment, service, one_run=True)
        yield from (_State(None, version) for version in given)

    made_from = None
    for state in candidates():
        with suppress(InputError):
            found = state.stored(state.flattened(db, service).content)
            if found.sha256 == sha256:
                return found
            written = state.own or state.environment
            if made_from is None and written and written.sha256 == sha256:
                made_from = found
    return made_from


def _stored(version: Version, content: bytes) -> StoredPolicy:
    fields = asdict(replace(version, sha256=canonical.sha256(content)))
    return StoredPolicy(**fields, content=content)
