"""`shipseal eval`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import click

from shipseal.cli import options, output
from shipseal.cli.connect import target_options
from shipseal.errors import Exit

if TYPE_CHECKING:
    from shipseal.selftest.scoring import Report
    from shipseal.workflows.session import Target

_WRONG_SHOWN = 10
_COLUMNS = {
    "cases": "CASES",
    "right": "RIGHT",
    "calls_per_case": "CALLS",
    "bytes_per_case": "BYTES",
    "latency_ms.p50": "P50 MS",
    "latency_ms.p95": "P95 MS",
}


class _Limit(NamedTuple):
    metric: str
    bound: Literal["min", "max"]
    default: float
    help: str


_LIMITS = {
    "min_acceptances": _Limit("eval.acceptances.rate", "min", 1, "Share of good cases accepted."),
    "min_refusals": _Limit("eval.refusals.rate", "min", 1, "Share of bad cases refused."),
    "max_calls": _Limit("eval.calls_per_case", "max", 10, "HTTP calls a case, on average."),
    "max_bytes": _Limit("eval.bytes_per_case", "max", 50_000, "Bytes a case, on average."),
    "max_p95_ms": _Limit("eval.latency_ms.p95", "max", 5_000, "95th percentile of a case's time."),
}


def _limit_options(command: Callable[..., Exit]) -> Callable[..., Exit]:
    for name, limit in reversed(_LIMITS.items()):
        command = click.option(
            f"--{name.replace('_', '-')}",
            type=click.FloatRange(0, 1 if limit.bound == "min" else None),
            default=limit.default,
            show_default=True,
            metavar="N",
            help=limit.help,
        )(command)
    return command


@click.command(
    "eval",
    epilog=options.example(
        "shipseal eval --out reports/eval.json",
        "shipseal eval --reviewer http://127.0.0.1:8001 --tools http://127.0.0.1:8000/mcp",
    ),
)
@click.option(
    "--cases", type=click.IntRange(1, 1_000_000), default=200, show_default=True, metavar="N"
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=1, show_default=True, metavar="N")
@click.option(
    "--inventories-only", is_flag=True, help="Send no releases. This needs and stores nothing."
)
@_limit_options
@click.option(
    "--out", type=options.PATH, metavar="FILE", help="Also write the report, as metrics evidence."
)
@target_options
@options.json_option
def evaluate(
    cases: int,
    seed: int,
    inventories_only: bool,
    out: Path | None,
    target: "Target",
    **limits: float,
) -> Exit:
    """Send cases with known answers through a deployment, and score it.

    They are valid, duplicate and altered inventories and releases. The releases go to a tenant of
    their own, shipseal-eval, so no real service's policy or history changes.
    """
    from shipseal.files.output_kinds import EVALUATION
    from shipseal.files.outputs import clear_output, write_output
    from shipseal.render.text import json_text
    from shipseal.selftest import run
    from shipseal.selftest.scoring import Threshold

    if out:
        clear_output(out, EVALUATION, (target.trust,))
    thresholds = [Threshold(x.metric, x.bound, limits[name]) for name, x in _LIMITS.items()]
    report = run.evaluate(
        target, thresholds, cases=cases, seed=seed, with_releases=not inventories_only
    )
    if out:
        write_output(out, EVALUATION, f"{json_text(report)}\n".encode())
    output.result(report)
    _show(report)
    return Exit.OK if report.passed else Exit.REFUSED


def _show(report: "Report") -> None:
    rows = ([kind, *(of[name] for name in _COLUMNS)] for kind, of in report.kinds.items())
    output.table(("KIND", *_COLUMNS.values()), rows)
    output.say()
    for name in ("acceptances", "refusals"):
        right, expected = (report.metrics[f"eval.{name}.{n}"] for n in ("right", "expected"))
        output.say(f"Right {name}: {right} of {expected}")
    if shown := report.wrong[:_WRONG_SHOWN]:
        output.say(f"\nWrong cases ({len(shown)} of {len(report.wrong)}):")
        wrong = ((r.case, r.kind, r.expected, r.got, r.why) for r in shown)
        output.table(("CASE", "KIND", "EXPECTED", "GOT", "WHY"), wrong)
    output.say()
    for gate in report.gates:
        word, colour = ("pass", "green") if gate.passed else ("FAIL", "red")
        output.say(f"{word}  {gate.metric} {gate.value:g} ({gate.bound} {gate.limit:g})", fg=colour)
