"""One scale for every scanner's labels, scores and vectors."""

from collections.abc import Iterable
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from shipseal.model.facts import Level, Severity

_WORST_FIRST: tuple[Severity, ...] = get_args(Severity)
_LABELS: dict[str, Severity] = {
    "critical": "critical",
    "high": "high",
    "important": "high",
    "medium": "medium",
    "moderate": "medium",
    "low": "low",
    "negligible": "low",
    "info": "low",
}
_BANDS: tuple[tuple[int, Severity], ...] = ((9, "critical"), (7, "high"), (4, "medium"), (0, "low"))


class OsvScore(Struct, gc=False):
    """An entry of `severity` in an OSV record."""

    #: A CVSS vector, or Ubuntu's own label.
    score: str = ""


class OsvSpecific(Struct, gc=False):
    """An OSV record's `database_specific` or `ecosystem_specific`."""

    #: Each database chooses its own shape.
    severity: object = None


def level_of(severity: Severity) -> Level:
    """Give the level of a security tool's finding. One that is not rated is an error."""
    return "warning" if severity == "medium" else "note" if severity == "low" else "error"


def highest(severities: Iterable[Severity]) -> Severity:
    """Unknown only if none is rated."""
    return min(severities, key=_WORST_FIRST.index, default="unknown")


def rate(label: str | None, scores: Iterable[tuple[float | None, str | None]] = ()) -> Severity:
    """Choose a severity: the label's, or else the highest among CVSS scores and vectors."""
    return _LABELS.get((label or "").strip().lower()) or highest(
        # Scanners write a score of 0 for "not scored".
        _band(score or _base_score(vector or ""))
        for score, vector in scores
    )


def rate_osv(scores: Iterable[OsvScore] | None, *labels: OsvSpecific | None) -> Severity:
    """Choose an OSV record's severity: its database's own label, or else the highest score."""
    rated = (rate(one.severity) for one in labels if one and isinstance(one.severity, str))
    if (severity := highest(rated)) != "unknown" or not scores:
        return severity
    return highest(rate(one.score, [(None, one.score)]) for one in scores)


def _band(score: float | None) -> Severity:
    if score is None:
        return "unknown"
    return next((band for floor, band in _BANDS if score >= floor), "unknown")


@lru_cache(maxsize=4096)
def _base_score(vector: str) -> float | None:
    if not vector:
        return None

    import cvss

    vector = vector.strip("() ").removeprefix("CVSS:2.0/")
    scorer = {"CVSS:3": cvss.CVSS3, "CVSS:4": cvss.CVSS4}.get(vector[:6], cvss.CVSS2)
    try:
        return float(scorer(vector).base_score)
    except cvss.CVSSError:
        return None
