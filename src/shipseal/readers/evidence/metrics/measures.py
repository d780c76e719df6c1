"""What the metric formats share."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from shipseal.errors import InputError
from shipseal.model.facts import Metric
from shipseal.readers.evidence.reading import Reading


def measurements(values: Iterable[tuple[str, float | None]], made: str = "") -> Reading:
    """Named values as a reading. None, NaN and the infinities are kept as having no value."""
    metrics = {Metric(name, _decimal(value)) for name, value in values}
    if not any(metric.value for metric in metrics):
        raise InputError(
            "nothing was measured: it has no metric with a finite value", code="nothing_measured"
        )
    return Reading(kind="metrics", made=made, metrics=tuple(sorted(metrics)))


def number(name: str, value: object) -> float | None:
    """Return a metric's JSON value, or None for `null`. Raises InputError for any other type."""
    if isinstance(value, bool) or not isinstance(value, int | float | None):
        raise InputError(
            "the value is not a number",
            place=f"metric {name}",
            remedy="Write it as a JSON number, without quotes or a unit.",
        )
    return None if value is None else float(str(value))


def total(values: Sequence[float | None]) -> float | None:
    """Add values up, or return None if one is missing, since the rest could look too good."""
    known = [Decimal(repr(value)) for value in values if value is not None]
    # Summed as decimals, so that 0.1 and 0.2 meet a limit of 0.3.
    return float(sum(known)) if known and len(known) == len(values) else None


def mean(values: Sequence[float | None]) -> float | None:
    """Average values, or return None if one is missing."""
    whole = total(values)
    return None if whole is None else float(Decimal(repr(whole)) / len(values))


def _decimal(value: float | None) -> str:
    if value is None or not math.isfinite(value):
        return ""
    return format(Decimal(repr(value + 0.0)), "f").removesuffix(".0")
