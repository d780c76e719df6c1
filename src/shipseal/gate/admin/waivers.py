"""The waivers that are in force: who owns them, what rests on them, and when they end."""

import datetime
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import asdict, replace

from shipseal.canonical import digest
from shipseal.errors import InputError
from shipseal.gate import outbox
from shipseal.gate.admin import policies
from shipseal.gate.transaction import REVIEWER, Gate
from shipseal.messages.notices import Notice
from shipseal.messages.policies import ListedWaiver
from shipseal.model.identity import SEE, Caller, Right
from shipseal.model.verdict import Verdict
from shipseal.policy.parse import parse_tables, read_tables
from shipseal.policy.waivers import NOTICE_DAYS, Waiver
from shipseal.store import blobs, nonces, seals, subscriptions
from shipseal.store import policies as versions
from shipseal.store.database import DbConnection
from shipseal.store.subscriptions import Subscription

#: Of each service in each environment, so many of the highest versions are looked at.
RELEASES_SEARCHED = 50
_EXPIRING = "waiver.expiring"
#: An environment, and a waiver there that names its service unless it is shared.
_Placed = tuple[str, Waiver]


def listing(gate: Gate, caller: Caller, expiring: str = "") -> list[ListedWaiver]:
    """List the waivers that the caller may see, the first to end first.

    With `expiring`, only those that end within so many days, or have ended.
    """
    caller.require(SEE, None, None)
    if expiring and not (expiring.isdecimal() and len(expiring) < 7):
        raise InputError(f"expected a number of days (got {expiring[:40]!r})", place="expiring")
    today = gate.clock().date()
    with gate.database.read() as db:
        visible = [
            (environment, waiver)
            for environment, waiver in _in_force(db, caller.tenant)
            if caller.may(SEE, waiver.service or None, environment)
        ]
        releases: dict[_Placed, dict[str, None]] = {placed: {} for placed in visible}
        for placed, release in _resting(db, caller, visible):
            releases[placed][release] = None
    listed = (_listed(*placed, today, tuple(names)) for placed, names in releases.items())
    wanted = (one for one in listed if not expiring or one.days_left <= int(expiring))
    return sorted(wanted, key=lambda one: (one.expires, one.environment, one.service, one.id))


def announce_expiring(gate: Gate) -> None:
    """Tell each webhook, once, of each waiver in its scope that is in its last days."""
    now = gate.clock()
    with gate.database.read() as db:
        tenants = sorted(set(subscriptions.webhook_tenants(db).values()))
        tenants = [tenant for tenant in tenants if any(_unannounced(db, tenant, now.date()))]
    for tenant in tenants:
        with gate.transaction(tenant, REVIEWER) as transaction:
            db = transaction.db
            for key, webhook, waiver in list(_unannounced(db, tenant, now.date())):
                # The mark outlives the waiver, and is then forgotten.
                until = int((now + datetime.timedelta(days=NOTICE_DAYS + 2)).timestamp())
                if nonces.spend(db, _EXPIRING, key, expires=until, now=int(now.timestamp())):
                    outbox.post_to(transaction, webhook, _notice(waiver, transaction.time))


def _in_force(db: DbConnection, tenant: str) -> Iterator[_Placed]:
    for version in versions.in_force(db, tenant):
        for waiver in _written(*policies.layer_of(db, version)):
            if not version.service:
                yield version.environment, waiver
            elif waiver.service in ("", version.service):
                yield version.environment, replace(waiver, service=version.service)


@lru_cache(maxsize=256)
def _written(name: str, content: bytes) -> tuple[Waiver, ...]:
    return read_tables({"waivers": parse_tables(content, name).get("waivers", [])}, name).waivers


def _resting(
    db: DbConnection, caller: Caller, waivers: Iterable[_Placed]
) -> Iterator[tuple[_Placed, str]]:
    """Pair each waiver with the standing releases whose sealed verdicts excused what it names."""
    by_name: dict[tuple[str, str], list[Waiver]] = {}
    for environment, waiver in waivers:
        by_name.setdefault((environment, waiver.lookup_name), []).append(waiver)
    for last, _ in seals.last_of_each(db, caller, "") if by_name else ():
        for sealed in seals.by_version(db, last, 0, RELEASES_SEARCHED):
            if seals.is_withdrawn(db, sealed):
                continue
            verdict = blobs.load(db, sealed.verdict_sha256, Verdict)
            excused = ((result.rule, one) for result in verdict.rules for one in result.excused)
            for rule, excuse in excused:
                named = [
                    waiver
                    for name in excuse.ids
                    for waiver in by_name.get((sealed.environment, name.casefold()), ())
                    if waiver.service in ("", sealed.service) and waiver.rule in ("", rule)
                ]
                # A renewal changes the date, so only the reason and the owner tell two apart.
                quoted = [one for one in named if f"{one.reason} ({one.owner}," in excuse.note]
                for waiver in (quoted or named) if excuse.by == "waiver" else ():
                    yield (sealed.environment, waiver), f"{sealed.service}@{sealed.version}"


def _unannounced(
    db: DbConnection, tenant: str, today: datetime.date
) -> Iterator[tuple[str, Subscription, ListedWaiver]]:
    webhooks = subscriptions.find(db, tenant)
    for environment, waiver in _in_force(db, tenant):
        if not 0 <= (waiver.expires - today).days <= NOTICE_DAYS:
            continue
        for webhook in webhooks:
            scope = Right("read", webhook.services, webhook.environments)
            key = digest((webhook.id, environment, replace(waiver, reason="-")))
            if scope.covers(waiver.service or None, environment) and not nonces.is_spent(
                db, _EXPIRING, key
            ):
                yield key, webhook, _listed(environment, waiver, today)


def _listed(
    environment: str, waiver: Waiver, today: datetime.date, releases: tuple[str, ...] = ()
) -> ListedWaiver:
    fields = {name: value for name, value in asdict(waiver).items() if name != "except_rules"}
    days_left = (waiver.expires - today).days
    return ListedWaiver(**fields, environment=environment, days_left=days_left, releases=releases)


def _notice(waiver: ListedWaiver, time: str) -> Notice:
    return Notice(
        event=_EXPIRING,
        time=time,
        service=waiver.service,
        version="",
        environment=waiver.environment,
        message=f"The waiver for {waiver.id} ends on {waiver.expires}. Owner: {waiver.owner}.",
        waiver=waiver.id,
        owner=waiver.owner,
        expires=waiver.expires.isoformat(),
    )
