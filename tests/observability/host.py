"""A program with logging and tracing of its own, which uses shipseal as a library."""

import contextlib
import io
import json
import logging
import os
from pathlib import Path

import structlog
from marked import MARKER, plant_faults
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import shipseal
from shipseal.files.home import Home
from shipseal.settings import Settings


def set_up():
    names = ("", "a2a", "mcp", "google_adk", "httpx2")
    loggers = [(x.level, x.propagate, list(x.handlers)) for x in map(logging.getLogger, names)]
    return loggers, structlog.get_config(), dict(os.environ), trace.get_tracer_provider()


def review(version, report):
    with contextlib.suppress(shipseal.NotPassedError):
        shipseal.review(
            f"{MARKER}@{version}",
            inventory=f"{MARKER}-good.json",
            evidence=f"{MARKER}-{report}.xml",
            policy=f"{MARKER}-policy.toml",
        )


def confirm_what_fails():
    from shipseal.workflows import confirm
    from shipseal.workflows.session import Target

    for name in ("twice", "tools-fault", "reviewer-fault"):
        with contextlib.suppress(shipseal.ShipsealError):
            confirm.confirm(Target(home=Home(None, Settings.read())), Path(f"{MARKER}-{name}.json"))


plant_faults()
logging.basicConfig(stream=(log := io.StringIO()), level=logging.INFO)
structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
before = set_up()
review(1, "good")
untouched = set_up() == before

# Set late, which OpenTelemetry refuses if anyone has set one before. It records every SDK's spans.
provider, spans = TracerProvider(sampling.ALWAYS_ON), InMemorySpanExporter()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)
with trace.get_tracer("host").start_as_current_span("deploy"):
    review(2, "failed")
    review(3, "broken")
    confirm_what_fails()

report = {
    "untouched": untouched,
    "log": log.getvalue(),
    "spans": [json.loads(span.to_json()) for span in spans.get_finished_spans()],
}
print(json.dumps(report))
