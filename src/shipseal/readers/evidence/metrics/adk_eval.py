"""Google ADK's evaluation results (`*.evalset_result.json`)."""

from collections import defaultdict

from msgspec import Struct

from shipseal.readers.document import Document
from shipseal.readers.evidence.metrics.measures import mean, measurements
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.times import earliest, made_at_epoch


class _Score(Struct):
    metric_name: str
    score: float | None = None


class _Case(Struct):
    final_eval_status: int | str
    overall_eval_metric_results: list[_Score] | None = None


class _Results(Struct):
    eval_case_results: list[_Case] | None


# The files use Python's field names. ADK's web server gives the same objects in camel case.
class _CamelScore(Struct, rename="camel"):
    metric_name: str
    score: float | None = None


class _CamelCase(Struct, rename="camel"):
    final_eval_status: int | str
    overall_eval_metric_results: list[_CamelScore] | None = None


class _CamelResults(Struct, rename="camel"):
    eval_case_results: list[_CamelCase] | None


def read(document: Document) -> Reading:
    """Read the evaluated cases as metrics."""
    if not document.is_json:
        # Some versions encode the results twice, as JSON inside a JSON string.
        document = Document(document.name, document.json(str).encode())
    cases: list[_Case] | list[_CamelCase] | None
    if "evalCaseResults" in document.members:
        cases = document.json(_CamelResults).eval_case_results
    else:
        cases = document.json(_Results).eval_case_results
    if not cases:
        raise document.error("no cases were evaluated", code="nothing_measured")
    scores = defaultdict(list)
    for case in cases:
        for result in case.overall_eval_metric_results or ():
            scores[result.metric_name].append(result.score)
    values = {name: mean(each) for name, each in scores.items()} | {
        "cases": len(cases),
        "pass_rate": sum(case.final_eval_status in (1, "PASSED") for case in cases) / len(cases),
    }
    named = ((f"adk.{name}", value) for name, value in values.items())
    created = [document.member(key, float) for key in ("creation_timestamp", "creationTimestamp")]
    return measurements(named, earliest(map(made_at_epoch, created)))
