"""`recheck`, which returns only if every release would pass."""

import os

from shipseal.api.calls import File, Files, several, target_of
from shipseal.errors import RefusedError
from shipseal.messages.rechecks import Rechecked
from shipseal.model.verdict import EXIT_CODES


class RecheckError(RefusedError):
    """A release would now fail, or something could not be checked."""

    def __init__(self, message: str, rechecked: Rechecked | None = None) -> None:
        super().__init__(message)
        self.rechecked = rechecked


def recheck(
    release: str | None = None,
    *,
    advisories: Files = (),
    kev: File | None = None,
    evidence: Files = (),
    service: str = "",
    environment: str = "",
    dry_run: bool = False,
    reviewer: str | None = None,
) -> Rechecked:
    """Judge what runs, or `service@version`, by OSV records or a scanner's new reports.

    Raises `RecheckError` if a policy would now fail, or if a part could not be checked.
    """
    from shipseal.workflows import recheck as recheck_workflow

    result = recheck_workflow.recheck(
        target_of("recheck", reviewer),
        release,
        advisories=several(advisories),
        kev=None if kev is None else os.fspath(kev),
        evidence=several(evidence),
        service=service,
        environment=environment,
        dry_run=dry_run,
    )
    if result.outcome == "pass":
        return result
    gaps = (f"Not checked: {gap}." for gap in result.unchecked)
    refusal = RecheckError(" ".join((result.headline(), *gaps)), result)
    refusal.exit_code = EXIT_CODES[result.outcome]
    raise refusal
