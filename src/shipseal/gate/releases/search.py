"""Which sealed releases hold a package, an advisory or a digest."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec

from shipseal.errors import InputError
from shipseal.gate.access import visibility
from shipseal.gate.releases.sealing import as_release
from shipseal.messages.search import LARGEST_PAGE, FindQuery, Match, Sighting, Sightings, TermCount
from shipseal.model.advisory_names import is_bulletin, is_cve
from shipseal.model.artifacts import Artifact
from shipseal.model.identity import SEE, Caller
from shipseal.packages.components import Component, label
from shipseal.search.keys import advisory_keys
from shipseal.search.terms import Term, read_terms
from shipseal.store import deployments, search
from shipseal.store.database import DbConnection
from shipseal.store.seals import SealedRelease
from shipseal.store.search import Handle, Hit, Scope
from shipseal.store.search_entries import Entry, Excused, Platform, Reported, Scanned, keys_of
from shipseal.store.search_index import RECHECK


class _Named(NamedTuple):
    """An entry of the index that a term names, or may name."""

    handle: Handle
    term: Term
    entry: Entry
    certain: bool


def find(db: DbConnection, caller: Caller, query: FindQuery) -> Sightings:
    """Search the sealed releases that the caller may see, and list the last sealed first.

    Revoked releases are among them, since one may still be running. Raises InputError if the
    text cannot be read, and NotFoundError if the caller knows no such service or environment.
    """
    caller.require(SEE, None, None)
    terms, start = read_terms(query.text), _start(query)
    if query.service:
        visibility.require_service(db, caller, query.service)
    if query.environment:
        visibility.require_environment(db, caller, query.environment)
    scope = Scope(caller, query.service, query.environment, query.running)

    named: list[_Named] = []
    counts = []
    for term in terms:
        its = _look_up(db, scope, term)
        # A guess that names nothing new would only repeat an answer.
        if term.guess and {each.handle for each in its} <= {each.handle for each in named}:
            continue
        releases = search.count(db, scope, {each.handle for each in its})
        if not releases and not term.guess:
            term.require_whole()
        if releases or not term.guess:
            reported = releases > 0 and any(isinstance(each.entry, Reported) for each in its)
            counts.append(TermCount(term.text, releases, term.looks_like_advisory or reported))
            named += its

    handles = {each.handle for each in named}
    certain = {each.handle for each in named if each.certain}
    found = counts[0].releases if len(counts) == 1 else search.count(db, scope, handles)
    page, following = search.page(db, scope, handles, start, query.limit)
    by_fingerprint = defaultdict(list)
    for each in named:
        by_fingerprint[each.handle.fingerprint].append(each)
    totals = search.totals(db, scope)
    return Sightings(
        releases=tuple(_sighting(db, sealed, hits, by_fingerprint) for sealed, hits in page),
        found=found,
        uncertain=0 if certain == handles else found - search.count(db, scope, certain),
        terms=tuple(counts),
        searched=totals.releases,
        unscanned=totals.unscanned,
        unreadable=totals.unreadable,
        running=query.running,
        unsealed=_unsealed(db, scope) if query.running else 0,
        next="" if following is None else str(following),
    )


def _unsealed(db: DbConnection, scope: Scope) -> int:
    """Count the running images that no search can look into, since they have no seal."""
    return len(
        {run.image for run in deployments.runs_at(db, scope._replace(service=""), "")} - {""}
    )


def _start(query: FindQuery) -> int | None:
    if not 1 <= query.limit <= LARGEST_PAGE:
        raise InputError(f"a page holds 1 to {LARGEST_PAGE:,} releases, not {query.limit}")
    if query.cursor and not re.fullmatch(r"[0-9]{1,18}", query.cursor):
        raise InputError(
            f"invalid cursor {query.cursor[:40]!r}",
            remedy="Pass the `next` of the previous page, or omit it.",
            code="invalid_cursor",
        )
    return int(query.cursor) if query.cursor else None


def _look_up(db: DbConnection, scope: Scope, term: Term) -> list[_Named]:
    named = {
        handle.fingerprint: _Named(handle, term, entry, bool(answer))
        for handle, entry in search.candidates(db, scope.caller.tenant, term.keys)
        if (answer := _is_named(term, entry)) is not False
    }
    # One scanner may give only the GHSA id of what another's scan shows to be this CVE.
    aliases = _aliases(db, scope, term, list(named.values()))
    for handle, entry in search.candidates(db, scope.caller.tenant, aliases):
        if isinstance(entry, Reported | Excused) and keys_of(entry) & aliases:
            named.setdefault(handle.fingerprint, _Named(handle, term, entry, certain=True))
    return list(named.values())


def _is_named(term: Term, entry: Entry) -> bool | None:
    match entry:
        case Component():
            return term.is_component(entry)
        case Artifact():
            return term.is_artifact(entry)
        case Platform():
            return term.has_digest(entry.sha256)
        case Scanned():
            return None if term.has_digest(entry.sha256) else False
        case _:
            return bool(keys_of(entry) & term.advisories)


def _aliases(db: DbConnection, scope: Scope, term: Term, named: list[_Named]) -> set[str]:
    """The advisory's other names, as far as the scans that the caller may see give them."""
    given_by = defaultdict(set)
    for each in named:
        if isinstance(entry := each.entry, Reported) and not entry.fixes:
            names = [name for name in (entry.id, *entry.aliases) if not is_bulletin(name)]
            if sum(map(is_cve, names)) < 2 and advisory_keys(*names) & term.advisories:
                for key in advisory_keys(*names) - term.advisories:
                    given_by[key].add(each.handle)
    everywhere = scope._replace(service="", environment="", running=False)
    return {key for key, handles in given_by.items() if search.count(db, everywhere, handles)}


def _sighting(
    db: DbConnection, sealed: SealedRelease, hits: list[Hit], named: dict[str, list[_Named]]
) -> Sighting:
    # What the seal holds comes first, and is not repeated for each review that saw it again.
    first: dict[str, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (not hit.in_seal, hit.time, hit.review)):
        first.setdefault(hit.fingerprint, hit)
    held = [(each, hit) for hit in first.values() for each in named[hit.fingerprint]]
    entries = dict.fromkeys(each.entry for each, _ in held if each.certain)
    return Sighting(
        **msgspec.structs.asdict(as_release(db, sealed)),
        components=tuple(sorted(entry for entry in entries if isinstance(entry, Component))),
        excused=tuple(entry.excuse for entry in entries if isinstance(entry, Excused)),
        matches=tuple(sorted(_matches(sealed, held), key=lambda m: (m.kind, m.item, m.term))),
    )


def _matches(sealed: SealedRelease, held: list[tuple[_Named, Hit]]) -> Iterator[Match]:
    digests = {each.entry.sha256 for each, _ in held if isinstance(each.entry, Artifact | Platform)}
    for each, hit in held:
        other = f"{'a later' if hit.time >= sealed.time else 'an earlier'} review, {hit.review}"
        match = partial(
            Match,
            term=each.term.text,
            certain=each.certain,
            review="" if hit.in_seal or hit.review == RECHECK else hit.review,
        )
        match entry := each.entry:
            case Component():
                doubt = "its version cannot be ordered or compared with the one asked for"
                yield match(kind="component", item=label(entry), note="" if each.certain else doubt)
            case Artifact():
                item = (
                    entry.name if entry.kind == "image" else f"{entry.name} sha256:{entry.sha256}"
                )
                doubt = "a tag can move, so search for the image's digest"
                yield match(kind="artifact", item=item, note="" if each.certain else doubt)
            case Platform():
                note = f"a platform of the sealed index sha256:{entry.index}"
                yield match(kind="artifact", item=f"sha256:{entry.sha256}", note=note)
            case Scanned() if entry.sha256 not in digests:
                note = "a report names its image so, but that digest is not the sealed one"
                yield match(kind="artifact", item=f"{entry.image} sha256:{entry.sha256}", note=note)
            case Reported():
                note = "in the sealed scan" if hit.in_seal else f"only in the scan of {other}"
                note = f"found by the recheck of {hit.time}" if hit.review == RECHECK else note
                yield match(kind="advisory", item=_described(entry, each.term), note=note)
            case Excused(excuse=excuse):
                note = excuse.by if hit.in_seal else f"{excuse.by}, only in {other}"
                yield match(kind="excuse", item=excuse.item, note=note)


def _described(found: Reported, term: Term) -> str:
    fixes = [name for name in found.fixes if advisory_keys(name) & term.advisories]
    others = f" (also {', '.join(found.aliases)})" if found.aliases else ""
    others += f" (fixes {', '.join(fixes)})" if fixes else ""
    return f"{found.severity} {found.id}{others}{f' in {found.place}' if found.place else ''}"
