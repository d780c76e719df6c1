"""`export_audit` and `verify_audit`. Each returns only on success."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shipseal.api.calls import File, target_of


@dataclass(frozen=True, kw_only=True)
class Audit:
    """An audit's folder that was checked, and what it covers."""

    folder: Path
    #: Both days count, in UTC.
    since: datetime.date
    until: datetime.date
    #: In words.
    scope: str
    exported_at: str
    #: The period's last second, or the time of the export if that came first.
    complete_until: str
    #: What shows that nothing was left out.
    proof: Literal["whole_log", "signed_statement"]
    counts: Mapping[str, int]
    #: What the audit does not show, in sentences.
    notes: tuple[str, ...]


def export_audit(
    out: File,
    *,
    since: datetime.date | str,
    until: datetime.date | str,
    service: str = "",
    environment: str = "",
    whole_log: bool = False,
    reviewer: str | None = None,
    trust: File | None = None,
) -> Audit:
    """Write the audit of a period to a folder, as far as the caller may read.

    Raises `InputError` if `out` holds anything but an untouched earlier export of this audit.
    """
    from shipseal.messages.audit import AuditRequest
    from shipseal.workflows import audit

    request = AuditRequest(
        since=str(since),
        until=str(until),
        service=service,
        environment=environment,
        whole_log=whole_log,
    )
    target = target_of("audit", reviewer, trust)
    checked = audit.export(target, request, Path(out))
    return Audit(folder=Path(out), **checked.summary())


def verify_audit(folder: File, *, trust: File) -> Audit:
    """Check offline that an audit agrees with its seals and its log, and leaves nothing out.

    Raises `RefusedError`, which names each file and row that differs.
    """
    from shipseal.workflows import audit

    return Audit(folder=Path(folder), **audit.verify(Path(folder), Path(trust)).summary())
