"""The one function that makes an audit's files from the log's entries and the seals.

The gate calls it to write them, and `audit verify` to compare them. It has no clock and no I/O.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Protocol

from shipseal.audit import deployments, paths, releases
from shipseal.audit.access import AccessRow, access_rows
from shipseal.audit.contents import Contents
from shipseal.audit.page import render_page
from shipseal.audit.policies import PolicyRow, policy_rows
from shipseal.audit.releases import OpenedSeal
from shipseal.audit.statement import Statement
from shipseal.audit.tables import to_csv
from shipseal.errors import InputError
from shipseal.export.openvex import openvex_of
from shipseal.export.sboms import sbom_files
from shipseal.gate import events
from shipseal.gate.deployments.ledger import Ledger
from shipseal.model.records import LogEntry
from shipseal.policy.diff import changed_settings
from shipseal.trust.trustfile import Trust


class Folder(Protocol):
    """Where an audit's files go: into a new archive, or into a comparison with a folder."""

    def seal(self, path: str, entry: LogEntry) -> bytes:
        """Put the seal of a log entry at a path, and return it."""

    def stored(self, path: str, sha256: str) -> bytes:
        """Put the report or policy that has this digest at a path, and return it."""

    def made(self, path: str, data: bytes) -> None:
        """Put a table or a document that was made here at a path."""


def make_files(
    statement: Statement, entries: Iterable[LogEntry], trust: Trust, folder: Folder
) -> Contents:
    """Put each release's files, the policies, the tables and the page into a folder.

    `trust` is the gate's at the time of the export. Only one release's seals are held at a time.
    Raises RefusedError if a seal is not the one that the log names.
    """
    period = statement.period
    in_scope = list(statement.scope.select(entries))
    ledger = Ledger(in_scope)
    revoked_keys = releases.key_revocations(in_scope)
    reasons = {(r.service, r.version, r.environment): r.reason for r in trust.revocations}
    contents, lapses = Contents(statement), {}

    used = deployments.used_releases(ledger, period)
    for release in releases.releases_of(in_scope, period, used):
        place = paths.release_folder(*release.name)
        seals = [_seal(folder, place, entry, trust) for entry in release.sealings]
        lapses[release.name] = releases.lapses_of(release, [s.key_id for s in seals], revoked_keys)
        standing = releases.standing_of(lapses[release.name])
        sealing = release.sealing_by(period)
        shown = seals[release.sealings.index(sealing)]
        reason = reasons.get(release.name, "")
        contents.releases.append(releases.release_row(release, sealing, shown, standing, reason))
        contents.excused += releases.excuse_rows(release.name, shown.seal)
        contents.keys |= {seal.key_id for seal in seals}
        contents.documents[shown.path] = _documents(folder, place, sealing, shown)

    contents.decisions = releases.decision_rows(in_scope, period)
    contents.deployments = deployments.deployment_rows(ledger, period)
    contents.unsealed = deployments.unsealed_rows(ledger, period, lapses)
    contents.clusters = deployments.cluster_rows(ledger, period)
    contents.policies = policy_rows(in_scope, period, statement.scope)
    contents.policy_changes = _policy_files(folder, contents.policies)
    contents.access = access_rows(in_scope, period)
    contents.began = next((e.time for e in in_scope if e.event == events.GateCreated.name), "")
    contents.recoveries = [e.time for e in in_scope if e.event == events.LogRecovered.name]
    _tables(folder, contents)
    folder.made(paths.PAGE, render_page(contents))
    return contents


def _tables(folder: Folder, contents: Contents) -> None:
    folder.made("releases.csv", to_csv(releases.ReleaseRow._fields, contents.releases))
    folder.made("excused.csv", to_csv(releases.ExcuseRow._fields, contents.excused))
    folder.made("decisions.csv", to_csv(releases.DecisionRow._fields, contents.decisions))
    folder.made("deployments.csv", to_csv(deployments.DeploymentRow._fields, contents.deployments))
    folder.made("unsealed.csv", to_csv(deployments.UnsealedRow._fields, contents.unsealed))
    folder.made("clusters.csv", to_csv(deployments.ClusterRow._fields, contents.clusters))
    folder.made("policies.csv", to_csv(PolicyRow._fields, contents.policies))
    folder.made("access.csv", to_csv(AccessRow._fields, contents.access))


def _seal(folder: Folder, place: str, entry: LogEntry, trust: Trust) -> OpenedSeal:
    path = f"{place}/{entry.index}.seal"
    return releases.open_logged_seal(path, folder.seal(path, entry), entry, trust)


def _documents(
    folder: Folder, place: str, sealing: LogEntry, opened: OpenedSeal
) -> list[tuple[str, str]]:
    """Add a release's SBOMs, OpenVEX and reports. Give each one's path and a label for it."""
    added = []
    for sbom in sbom_files(opened.seal):
        path = paths.sbom_path(place, sbom.path)
        folder.made(path, sbom.data)
        added.append((path, f"SBOM: {sbom.note}"))
    try:
        if vex := openvex_of(opened.seal):
            folder.made(f"{place}/openvex.json", vex)
            added.append((f"{place}/openvex.json", "OpenVEX"))
    except InputError:
        added.append(("", "No OpenVEX: this version cannot read the sealed policy"))
    if sealing.event == releases.ADOPTED:
        return [*added, ("", "No reports: another home made this seal")]
    reports = {paths.report_path(place, r.name, r.sha256): r for r in opened.seal.facts.reports}
    for path, report in reports.items():
        folder.stored(path, report.sha256)
        added.append((path, report.name))
    return added


def _policy_files(folder: Folder, rows: Sequence[PolicyRow]) -> dict[str, tuple[str, ...]]:
    """Add each policy's text. Give the settings that each change altered, by its log entry."""
    texts: dict[str, bytes] = {}
    changes = {}
    for row in rows:
        if not row.file:
            continue
        if row.sha256 not in texts:
            texts[row.sha256] = folder.stored(row.file, row.sha256)
        if (old := texts.get(row.previous_sha256)) is not None:
            with suppress(InputError):
                changes[row.log_entry] = changed_settings(old, texts[row.sha256])
    return changes
