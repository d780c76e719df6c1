"""Recording a build, or a part of one."""

import re
import uuid
from collections.abc import Sequence

import msgspec

from shipseal.canonical import canonical, sha256
from shipseal.errors import InputError, RefusedError
from shipseal.gate import events
from shipseal.gate.idempotency import IdempotencyKey
from shipseal.gate.releases.inventories import checked_inventories
from shipseal.gate.reviews import lifecycle
from shipseal.gate.reviews.readiness import Obstacle, replaced, snapshot_for
from shipseal.gate.transaction import Gate, Transaction
from shipseal.limits import LIMITS
from shipseal.messages.skills import Recorded, RecordRequest
from shipseal.model.duties import checked_authors, checked_links
from shipseal.model.identity import Caller
from shipseal.model.manifest import Manifest, read_manifest, union
from shipseal.model.names import check_name, check_text, check_version
from shipseal.model.origin import checked_origin
from shipseal.model.records import Recording
from shipseal.model.review import OPEN
from shipseal.model.snapshot import SUPPLEMENT, Evidence, Part, Snapshot, parse_part
from shipseal.packages.components import check_no_passwords
from shipseal.redaction import redact, redact_all
from shipseal.store import blobs, builds, reviews
from shipseal.store.builds import Build, ReleaseKey
from shipseal.store.reviews import StoredReview

#: Canonical JSON escapes each quote in a string, so no name can spell this.
_NO_COMPONENTS = b'"components":[]'
_ENCODED_SLASH = re.compile(b"%2(?:52)?[Ff]")

Files = Sequence[tuple[str, bytes]]


def record(
    gate: Gate,
    caller: Caller,
    request: RecordRequest,
    manifest: bytes,
    files: Files,
    copies: Sequence[bytes] = (),
) -> Recorded:
    """Store a build's manifest, reports and inventories, or one part, and update its open reviews.

    `copies` are those of the request's inventories, already screened for secrets.
    Raises RefusedError if the manifest is not the one named, or the parts disagree.
    """
    release = ReleaseKey(
        caller.tenant, check_name("service", request.service), check_version(request.version)
    )
    caller.require(("record",), request.service, None)
    number, total = check_request(request, manifest)
    evidence, origin = _evidence(files), checked_origin(request.origin)
    kept = checked_inventories(request.inventories, copies)
    authors = checked_authors(request.authors)
    links = tuple(map(redact_all, checked_links(request.links)))
    with gate.transaction(caller.tenant, caller.actor, request.service) as transaction:
        request_key = IdempotencyKey(
            transaction, caller, request.idempotency_key, (request, evidence)
        )
        if earlier := request_key.earlier(Recorded):
            return earlier
        blobs.put_all(transaction.db, [manifest, *copies, *(data for _, data in files)])
        source, run_url = redact(request.source), redact(request.run_url)
        recording = Recording(number, caller.actor, transaction.time, source, run_url)
        environments = caller.environments("record", request.service)
        part = Part(recording, request.manifest_sha256, evidence, environments, origin, links)
        if kept or _NO_COMPONENTS in manifest:
            part = msgspec.structs.replace(part, inventories=kept)
        blank = Snapshot(
            service=request.service,
            version=request.version,
            build=request.build or uuid.uuid4().hex[:12],
            parts_expected=total,
            parts=(),
            manifest_sha256="",
        )
        continued = _continued(transaction, release, blank, part) if request.part else []
        saved = []
        builds_joined: Sequence[Build | None] = continued or (None,)
        for build in builds_joined:
            earlier_parts = build.snapshot.parts if build else ()
            others = [each for each in earlier_parts if each.recording.part != number]
            parts = tuple(sorted((*others, part), key=lambda each: each.recording.part))
            whole = msgspec.structs.replace(
                blank, parts=parts, manifest_sha256=_union(transaction, parts)
            )
            saved.append((whole, _save(transaction, release, build, whole, part)))
        lifecycle.note_authors(transaction, release, (*authors, *caller.started_by), environments)
        snapshot, superseded = saved[0]
        result = Recorded(
            service=request.service,
            version=request.version,
            build=snapshot.build,
            manifest_sha256=snapshot.manifest_sha256,
            part_sha256=part.manifest_sha256,
            reports=len(snapshot.evidence),
            missing_parts=snapshot.missing_parts,
            superseded=superseded,
        )
        request_key.remember(result)
        return result


def supplement(
    transaction: Transaction,
    caller: Caller,
    release: ReleaseKey,
    environment: str,
    files: Files,
    unusable: set[str],
) -> str:
    """Add reports to the latest build that counts in an environment, and name that build.

    A report replaces only an unusable one of the same name.
    """
    caller.require(("record",), release.service, environment)
    build = builds.latest(transaction.db, release, environment=environment)
    if build is None:
        raise InputError("reports need a manifest to belong to", remedy="Record the release first.")
    evidence = _evidence(files)
    names = {item.name for item in evidence}
    blobs.put_all(transaction.db, [data for _, data in files])
    parts = [
        msgspec.structs.replace(
            part,
            evidence=tuple(
                item
                for item in part.evidence
                if not (item.name in names and item.sha256 in unusable)
            ),
        )
        for part in build.snapshot.parts
    ]
    recording = Recording(SUPPLEMENT, caller.actor, transaction.time)
    part = Part(recording, "", evidence, caller.environments("record", release.service))
    _save(
        transaction,
        release,
        build,
        msgspec.structs.replace(build.snapshot, parts=(*parts, part)),
        part,
    )
    lifecycle.note_authors(transaction, release, caller.started_by, part.environments)
    return build.snapshot.build


def check_request(request: RecordRequest, manifest: bytes) -> tuple[int, int]:
    """Refuse a malformed request or manifest. Return the part's number and how many there are."""
    check_text("source", request.source)
    check_text("run URL", request.run_url)
    if request.build:
        check_name("build", request.build)
    elif request.part:
        raise InputError("a part needs its build's id", remedy="Add --build, such as the CI run's.")
    if sha256(manifest) != request.manifest_sha256:
        raise RefusedError("the manifest does not match the digest that came with it")
    content = read_manifest(manifest)
    if b"//" in manifest or _ENCODED_SLASH.search(manifest):
        check_no_passwords(content.components)
    if (content.service, content.version) != (request.service, request.version):
        raise RefusedError(f"the manifest is that of {content.service}@{content.version}")
    if not content.components and not request.part:
        raise InputError("the release has no components", remedy="Give --inventory.")
    return parse_part(request.part) if request.part else (1, 1)


def _evidence(files: Files) -> tuple[Evidence, ...]:
    for name, data in files:
        if len(data) > LIMITS.report_bytes:
            raise InputError(f"it is larger than {LIMITS.report_bytes:,} bytes", source=name[:200])
    named = (Evidence(redact(check_text("file name", name)), sha256(data)) for name, data in files)
    return tuple(sorted(set(named)))


def _union(transaction: Transaction, parts: Sequence[Part]) -> str:
    names = sorted({part.manifest_sha256 for part in parts if part.manifest_sha256})
    if len(names) == 1:
        return names[0]
    try:
        whole = union([blobs.load(transaction.db, name, Manifest) for name in names])
    except InputError as error:
        raise RefusedError(
            f"the parts disagree: {error.message}", remedy=error.remedy, code="parts_disagree"
        ) from None
    return blobs.put(transaction.db, canonical(whole))


def _shared(*parts: Part) -> frozenset[str] | None:
    """Give the environments in which all of these parts count, or `None` for every one."""
    limits = [frozenset(part.environments) for part in parts if part.environments is not None]
    return frozenset.intersection(*limits) if limits else None


def _continued(
    transaction: Transaction, release: ReleaseKey, blank: Snapshot, part: Part
) -> list[Build]:
    """List the builds that a part joins: in each of its environments, the latest of its name."""
    found, served = [], frozenset[str]()
    for build in builds.newest_first(transaction.db, release, blank.build):
        shared = _shared(*build.snapshot.parts, part)
        if shared is not None and shared <= served:
            continue
        everywhere = shared == _shared(part)
        if (expected := build.snapshot.parts_expected) == blank.parts_expected:
            found.append(build)
        elif everywhere and not found:
            total = blank.parts_expected
            raise RefusedError(f"build {blank.build} has {expected} parts, not {total}")
        served |= shared or frozenset()
        if everywhere or served == _shared(part):
            break
    return found


def _save(
    transaction: Transaction,
    release: ReleaseKey,
    build: Build | None,
    snapshot: Snapshot,
    part: Part,
) -> bool:
    """Store a build with its new part, and tell whether a later build has begun.

    Nothing changes for an environment that the part's recorder may not record for. If the build
    counts in one, the part goes into a copy of it.
    """
    if len(snapshot.evidence) > LIMITS.reports:
        raise InputError(f"a build may have at most {LIMITS.reports:,} reports")
    db = transaction.db
    superseded = build is not None and _is_superseded(transaction, release, build, snapshot)
    affected = [
        (review, snapshot_for(db, review))
        for review in reviews.in_states(
            db, release.tenant, OPEN, service=release.service, version=release.version
        )
        if part.counts_in(review.request.environment)
    ]
    if build and _shared(*build.snapshot.parts) == _shared(*build.snapshot.parts, part):
        builds.update(db, build.id, snapshot)
    elif superseded:
        raise RefusedError(
            f"a later build has replaced build {snapshot.build}",
            remedy="Record the part under that build's id.",
        )
    else:
        builds.add(db, release, snapshot, transaction.time)
    transaction.log(
        events.ReleaseRecorded(
            service=release.service,
            version=release.version,
            build=snapshot.build,
            part=f"{part.recording.part}/{snapshot.parts_expected}",
            manifest_sha256=snapshot.manifest_sha256,
            evidence_sha256=snapshot.evidence_sha256,
        )
    )
    for review, before in affected:
        namesake = build is None and review.request.build == snapshot.build
        _tell(transaction, review, before, namesake=namesake)
    lifecycle.note_contributor(transaction, release, transaction.actor)
    return superseded


def _is_superseded(
    transaction: Transaction, release: ReleaseKey, build: Build, snapshot: Snapshot
) -> bool:
    """Tell whether a later build has begun in every environment in which this one counts."""
    left = _shared(*snapshot.parts)
    for later in builds.newest_first(transaction.db, release):
        if later.id == build.id:
            break
        covered = _shared(*later.snapshot.parts)
        if covered is None or (left is not None and not (left := left - covered)):
            return True
    return False


def _tell(
    transaction: Transaction, review: StoredReview, before: Snapshot | Obstacle, *, namesake: bool
) -> None:
    """Move an open review on, if what was just recorded changes the build that it is about."""
    now = snapshot_for(transaction.db, review)
    had = before if isinstance(before, Snapshot) else None
    same = had is not None and isinstance(now, Snapshot) and had.same_content(now)
    if namesake and (had or before == replaced(review)) and not same:
        # A new build may take an old one's name, and must not take over its reviews with it.
        lifecycle.move(transaction, review, *replaced(review))
    elif review.state not in ("needs_evidence", "needs_approval"):
        return
    elif isinstance(now, Obstacle):
        # A build that does not count in its environment is none of its business.
        if now.state not in (review.state, "rejected"):
            lifecycle.move(transaction, review, *now)
    elif not same or review.judgement is None:
        lifecycle.move(transaction, review, "received", "More was recorded.")
