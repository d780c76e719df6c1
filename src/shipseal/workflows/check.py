"""The verdict alone, from files: no state, no keys, no network."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import UNSET, Struct

from shipseal.canonical import sha256
from shipseal.client.ci_platforms import current_run
from shipseal.errors import InputError
from shipseal.files.artifacts import hash_artifacts, image_artifact
from shipseal.files.checkouts import find_checkouts
from shipseal.files.inputs import read_file
from shipseal.files.listing import printable
from shipseal.limits import LIMITS
from shipseal.model.checkouts import with_relative_paths
from shipseal.model.facts import Facts, InventoryFile
from shipseal.model.manifest import Manifest
from shipseal.model.names import DEFAULT_ENVIRONMENT, split_release
from shipseal.model.origin import Origin, checked_origin
from shipseal.model.signed import Signed, Wanted
from shipseal.model.subjects import commit_in
from shipseal.model.verdict import Baseline, Circumstances
from shipseal.packages.components import Component, sort_components
from shipseal.policy.evaluate import evaluate_case
from shipseal.policy.parse import Policy
from shipseal.readers.inventory import (
    Inventory,
    merge_inventories,
    read_inventories,
    read_inventory,
)
from shipseal.render.sheet import Sheet
from shipseal.workflows.evidence import GivenEvidence, collect_evidence

_PASSED_OVER_LISTED = 200


class CheckOptions(Struct, frozen=True, kw_only=True):
    """The flags of `check`. Each one that is given beats the project file."""

    environment: str = DEFAULT_ENVIRONMENT
    inventories: Sequence[str | Path] = ()
    evidence: Sequence[str | Path] = ()
    policy: str | Path | None = None
    previous: str | Path | None = None
    first_release: bool = False
    artifacts: Sequence[str | Path] = ()
    images: Sequence[str] = ()
    exclude: Sequence[str] = ()
    source: str = ""
    omit_dev: bool = False
    reviewer: str | None = None
    #: Ask no reviewer, whatever the environment and the project file say.
    offline: bool = False


def previous_baseline(service: str, options: CheckOptions) -> Baseline | None:
    """Read `--previous`. Raises InputError if it is another service's, or this release is first."""
    if (previous := options.previous) is None:
        return None
    if options.first_release:
        raise InputError(
            "--first-release says that there is no earlier release, and --previous gives one",
            source=printable(str(previous)),
            remedy="Leave one of them out.",
        )
    baseline = read_baseline(previous, omit_dev=options.omit_dev, service=service)
    if service and (sealed := baseline.manifest.service) not in ("", service):
        raise InputError(
            f"it is a seal for the service {sealed!r}, not {service!r}",
            source=printable(str(previous)),
        )
    return baseline


def judge_files(
    rules: Policy, baseline: Baseline | None, release: str | None, options: CheckOptions
) -> Sheet:
    """Read a build's files, and judge them by a policy and a baseline that are already read.

    `release` is `service` or `service@version`, for the waivers and VEX statements that name one.
    """
    service, version = split_release(release) if release is not None else ("", None)
    listed = read_inventory_files(options.inventories)
    hashed = hash_artifacts(options.artifacts, exclude=options.exclude) if options.artifacts else ()
    manifest = Manifest(
        service=service,
        version=version or "",
        components=merge_inventories(
            listed.values(), omit_dev=options.omit_dev, service=service, version=version or ""
        ),
        artifacts=tuple(sorted({*hashed, *map(image_artifact, options.images)})),
        omit_dev=options.omit_dev,
    )
    given = collect_evidence(options.evidence)
    origin = origin_of(listed, given, options.evidence)
    wanted = rules.wanted_signatures()
    facts = with_relative_paths(facts_of(given, cite_statements=wanted.vex), origin.checkouts)
    commit = commit_in(options.source or current_run().commit)
    circumstances = Circumstances(
        first_release=options.first_release,
        commits=(commit,) if commit else (),
        inventories=origin.inventories,
        passed_over=origin.passed_over,
        signed=_signed(wanted, facts, given) if any(wanted) else UNSET,
    )
    date = datetime.datetime.now(datetime.UTC).date()
    verdict, case = evaluate_case(manifest, facts, baseline, rules, date, circumstances)
    title = release or ", ".join(Path(path).name for path in options.inventories)
    return Sheet(title, verdict, changes=case.changes if baseline else None, reports=facts.reports)


def _signed(wanted: Wanted, facts: Facts, given: GivenEvidence) -> Signed:
    from shipseal.signatures.envelopes import collect_signed

    files = {sha256(data): data for _, data in given.reports}
    return collect_signed(wanted, facts, files.__getitem__)


def read_baseline(path: str | Path, *, omit_dev: bool = False, service: str = "") -> Baseline:
    """Read an earlier release from its inventory or its seal. A seal is not verified here."""
    name = printable(str(path))
    data = read_file(path, limit=max(LIMITS.seal_bytes, LIMITS.inventory_bytes))
    # A seal is a zip, and nothing else is worth the time that importing the cryptography takes.
    if data.startswith(b"PK"):
        from shipseal.seal.verify import is_seal, unverified_baseline

        if is_seal(data):
            return unverified_baseline(data, name)
    components = read_inventories([(name, data)], omit_dev=omit_dev, service=service)
    return Baseline(Manifest(service="", version="", components=components, omit_dev=omit_dev))


def read_components(paths: Sequence[str | Path], omit_dev: bool) -> tuple[Component, ...]:
    """Read the inventories at these paths, and merge and sort their components."""
    listed = read_inventory_files(paths).values()
    return sort_components(merge_inventories(listed, omit_dev=omit_dev))


def read_inventory_files(paths: Sequence[str | Path]) -> dict[str, Inventory]:
    """Read each inventory, by its path. Raises InputError if there is none."""
    return {name: read_inventory(name, data) for name, data in inventory_files(paths)}


def inventory_files(paths: Sequence[str | Path]) -> Iterator[tuple[str, bytes]]:
    """Give each inventory's path and bytes, one at a time. Raises InputError if there is none."""
    if not paths:
        raise InputError(
            "no inventory was given", remedy="Give the release's SBOM or lock file as --inventory."
        )
    for name, path in {printable(str(path)): path for path in paths}.items():
        yield name, read_file(path, limit=LIMITS.inventory_bytes)


def origin_of(
    inventories: Mapping[str, Inventory], evidence: GivenEvidence, paths: Sequence[str | Path]
) -> Origin:
    """Say where a build's files came from. `paths` are those that the evidence was read from."""
    passed_over = evidence.passed_over
    if len(passed_over) > _PASSED_OVER_LISTED:
        rest = f"… and {len(passed_over) - _PASSED_OVER_LISTED:,} other files"
        passed_over = (*passed_over[:_PASSED_OVER_LISTED], rest)
    files = (InventoryFile(Path(name).name, one.subject) for name, one in inventories.items())
    checkouts = find_checkouts((data for _, data in evidence.reports), paths) if paths else ()
    return checked_origin(Origin(tuple(files), checkouts, passed_over))


def facts_of(evidence: GivenEvidence, *, cite_statements: bool = False) -> Facts:
    """Parse the reports in this process."""
    if not evidence.reports:
        return Facts()

    from shipseal.readers.evidence import read_facts

    return read_facts(evidence.reports, cite_statements=cite_statements)
