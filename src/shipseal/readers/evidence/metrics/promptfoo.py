"""promptfoo's JSON output."""

from msgspec import Struct

from shipseal.readers.document import Document
from shipseal.readers.evidence.metrics.measures import mean, measurements, total
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.subjects import made_at


class _Case(Struct, rename="camel"):
    success: bool = False
    cost: float | None = None
    latency_ms: float | None = None


class _Usage(Struct):
    total: float | None = None


class _Stats(Struct, rename="camel"):
    token_usage: _Usage | None = None


class _Evaluation(Struct):
    stats: _Stats
    timestamp: str | None = None
    results: list[_Case] | None = None


class _Output(Struct):
    results: _Evaluation


def read(document: Document) -> Reading:
    """Read the evaluated cases and their use of tokens as metrics."""
    evaluation = document.json(_Output).results
    cases, usage = evaluation.results, evaluation.stats.token_usage
    if not cases:
        raise document.error("no cases were evaluated", code="nothing_measured")
    # A case that ended in an error has neither cost nor latency. The pass rate answers for it.
    values = {
        "cases": len(cases),
        "pass_rate": sum(case.success for case in cases) / len(cases),
        "cost": total([case.cost for case in cases if case.cost is not None]),
        "tokens": usage.total if usage else None,
        "latency_ms.avg": mean([case.latency_ms for case in cases if case.latency_ms is not None]),
    }
    named = ((f"promptfoo.{name}", value) for name, value in values.items())
    return measurements(named, made_at(evaluation.timestamp))
