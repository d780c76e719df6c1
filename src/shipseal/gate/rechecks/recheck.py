"""`recheck`: anyone who sees a release may ask, and what an admin's recheck finds is recorded."""

import datetime
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from shipseal.advisories.hits import Known, Unchecked
from shipseal.advisories.matcher import Matcher
from shipseal.canonical import canonical, sha256
from shipseal.errors import InputError, NotFoundError
from shipseal.gate import events, outbox
from shipseal.gate.access import visibility
from shipseal.gate.deployments import queries
from shipseal.gate.rechecks import news
from shipseal.gate.rechecks.release import Given, Result, recheck_release
from shipseal.gate.transaction import Gate, Transaction
from shipseal.messages.deployments import RunningQuery
from shipseal.messages.rechecks import Rechecked, RecheckedRelease, RecheckRequest
from shipseal.model.facts import Facts
from shipseal.model.identity import SEE, Caller
from shipseal.model.items import some
from shipseal.model.names import DEFAULT_ENVIRONMENT, check_name, check_version
from shipseal.model.records import timestamp
from shipseal.model.verdict import Outcome
from shipseal.store import rechecks, seals, subscriptions
from shipseal.store.builds import ReleaseKey
from shipseal.store.database import DbConnection
from shipseal.store.seals import SealedRelease
from shipseal.trust.signers.remote import SignerError

#: So many releases are recorded in one transaction, which holds up the tenant's other changes.
_BATCH = 50
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "incomplete", "pass")
_NOTHING_RUNS = (
    "no release that you may see is recorded as running there. `shipseal deployed` and "
    "`shipseal observe` record what runs; or name a release"
)
_STORE_BEHIND = (
    "whatever was deployed, or set as a policy, after the backup that this store was restored "
    "from. An operator restores a newer one, or runs `shipseal store recover`"
)


def recheck(gate: Gate, caller: Caller, asked: RecheckRequest) -> Rechecked:
    """Judge what runs, or one release, by today's policy and the given records or scans.

    No seal changes. The caller supplies the records, so only an admin's results are recorded:
    anybody else could plant a hit, or clear one with a made-up withdrawal.
    """
    caller.require(SEE, None, None)
    if not asked.advisories.records and asked.scans is None:
        raise InputError("there is no OSV record or scan to check against", code="no_advisories")
    if asked.scans is not None and not asked.version:
        raise InputError("a scan is of one release", remedy="Name it, as SERVICE@VERSION.")
    if asked.scans is not None:
        _check_times(asked.scans)
    now = gate.clock()
    with gate.database.read() as db:
        releases, unchecked = (
            ([_named(db, caller, asked)], [])
            if asked.version
            else running_seals(gate, db, caller, asked.service, asked.environment)
        )
    unchecked += lost_history(gate)
    given = Given(Matcher(asked.advisories), asked.scans, now.date())
    signer_down = False
    try:
        answers = judge_all(gate, caller, releases, given, dry_run=asked.dry_run)
    except SignerError:
        # Only news needs a signature, and news is what the caller must not go without.
        answers, signer_down = judge_all(gate, caller, releases, given, dry_run=True), True
    answers.sort(key=_rank)
    outcomes = [one.outcome for one in answers] + [_WORST_FIRST[1]] * bool(unchecked)
    return Rechecked(
        outcome=min(outcomes, key=_WORST_FIRST.index),
        time=timestamp(now),
        releases=tuple(answers),
        unchecked=tuple(unchecked),
        searched=_searched(given),
        signer_down=signer_down,
    )


def running_seals(
    gate: Gate, db: DbConnection, caller: Caller, service: str = "", environment: str = ""
) -> tuple[list[SealedRelease], list[Unchecked]]:
    """List the seals of what runs in the caller's scope, and what has no seal to check."""
    query = RunningQuery(service=service, environment=environment)
    running = queries.running(db, caller, query, gate.clock())
    found = (
        seals.find(db, ReleaseKey(caller.tenant, one.service, one.version), one.environment)
        for one in running.running
    )
    images: dict[str, dict[str, None]] = {}
    for one in running.unsealed:
        images.setdefault(one.environment, {})[one.image] = None
    unchecked = [
        Unchecked(f"these images run in {place} with no seal: {some(list(names), 20)}")
        for place, names in images.items()
    ]
    if not running.running:
        unchecked.append(Unchecked(_NOTHING_RUNS))
    return list(filter(None, found)), unchecked


def lost_history(gate: Gate) -> list[Unchecked]:
    """Say so if an older backup was restored, since another release may run than the store says."""
    return [Unchecked(_STORE_BEHIND)] if gate.is_behind() else []


def judge_all(
    gate: Gate, caller: Caller, releases: Sequence[SealedRelease], given: Given, *, dry_run: bool
) -> list[RecheckedRelease]:
    """Recheck releases, and record the results of those whose admin the caller is."""
    answers: list[RecheckedRelease] = []
    pending = iter(releases)
    while batch := list(islice(pending, _BATCH)):
        with gate.database.read() as db:
            results = [recheck_release(db, sealed, given) for sealed in batch]
        kept = []
        for result in results:
            if dry_run or not caller.may(
                ("admin",), result.sealed.service, result.sealed.environment
            ):
                answers.append(result.answer)
            else:
                kept.append(result)
        if kept:
            with gate.transaction(caller.tenant, caller.actor) as transaction:
                answers += _record(transaction, kept, given)
    return answers


def _check_times(scans: Facts) -> None:
    times = [one.made for one in scans.reports] + [one.database_built for one in scans.scans]
    for time in filter(None, times):
        try:
            datetime.date.fromisoformat(time[:10])
        except ValueError:
            raise InputError(f"{time[:40]!r} is not a time", place="scans") from None


def _named(db: DbConnection, caller: Caller, asked: RecheckRequest) -> SealedRelease:
    environment = check_name("environment", asked.environment or DEFAULT_ENVIRONMENT)
    service, version = check_name("service", asked.service), check_version(asked.version)
    caller.require(SEE, service, environment)
    sealed = seals.find(db, ReleaseKey(caller.tenant, service, version), environment)
    if sealed is None:
        visibility.require_environment(db, caller, environment)
        raise NotFoundError(
            f"{service}@{version} has no seal in {environment}",
            remedy="Name its environment with --env. `shipseal list` shows what was reviewed.",
        )
    return sealed


def _record(
    transaction: Transaction, results: list[Result], given: Given
) -> list[RecheckedRelease]:
    """Store each record that says something new, with its log entry and its webhook events."""
    db, searched = transaction.db, _searched(given)
    has_webhooks = bool(subscriptions.find(db, transaction.tenant))
    answers, marks = [], []
    for judged in results:
        # If another recheck was quicker, what is new must be told from what that one recorded.
        is_current = rechecks.latest_digest(db, judged.sealed) == judged.before.sha256
        sealed, answer, before, known = (
            judged if is_current else recheck_release(db, judged.sealed, given)
        )
        if known != before.known and (before.sha256 or _adds_to_seal(known)):
            data = canonical(known)
            release = sealed.service, sealed.version, sealed.environment
            digests = sealed.seal_sha256, answer.policy_sha256, sha256(data)
            entry = transaction.log(events.ReleaseRechecked(*release, *digests))
            rechecks.add(db, sealed, entry, known, data)
            for notice in (
                news.notices(sealed, before.known, known, entry.time) if has_webhooks else ()
            ):
                outbox.post(transaction, notice)
        if given.matcher.ids or given.scans:
            gaps = tuple(map(str, answer.unchecked))
            mark = rechecks.Mark(transaction.time, sealed.manifest_sha256, searched, gaps)
            marks.append((sealed, mark))
        answers.append(replace(answer, recorded=True))
    rechecks.set_marks(db, marks)
    return answers


def _adds_to_seal(known: Known) -> bool:
    found = known.matched or known.scanned or known.exploited or known.breaches
    return bool(found) or any(hit.needs_action for hit in known.hits)


def _searched(given: Given) -> tuple[str, ...]:
    reports = [one.name for one in given.scans.reports] if given.scans else []
    return (*[f"Read {some(reports)}."] * bool(reports), *given.matcher.summary())


def _rank(answer: RecheckedRelease) -> tuple[object, ...]:
    worst = [hit.rank()[:4] for hit in answer.vulnerabilities[:1]]
    return _WORST_FIRST.index(answer.outcome), not worst, worst, answer.environment, answer.release
