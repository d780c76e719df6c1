"""Where spans go: to the collector that the standard OTEL_ variables name."""

import atexit
import os
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from shipseal import __version__
from shipseal.errors import InputError

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider


def providers_from_environment() -> "Callable[[str], TracerProvider] | None":
    """Return the maker of each role's tracer provider, or None if no collector is set.

    No provider is made the global one, so the SDKs' spans are never recorded.
    """
    exporter = os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower()
    disabled = os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
    if disabled or exporter == "none" or not (exporter or _otlp_setting("ENDPOINT")):
        return None
    if exporter not in ("", "otlp") or _otlp_setting("PROTOCOL") not in ("", "http/protobuf"):
        raise InputError("the one exporter is otlp, over http/protobuf")
    try:
        return _otlp_providers()
    except ImportError:
        raise InputError(
            "it needs the `otlp` extra: pip install 'shipseal[otlp]'", code="missing_extra"
        ) from None
    except (ValueError, RuntimeError):
        raise InputError("an OTEL_ variable has a value that OpenTelemetry refuses") from None


def _otlp_setting(name: str) -> str:
    general = os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")
    return (os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or general).strip()


def _otlp_providers() -> "Callable[[str], TracerProvider]":
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import SpanLimits, TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    given, limits = Resource.create({"service.version": __version__}), SpanLimits()
    unnamed = str(given.attributes["service.name"]).startswith("unknown_service")
    batches = BatchSpanProcessor(OTLPSpanExporter())
    atexit.register(batches.shutdown)

    @cache
    def provider(role: str) -> TracerProvider:
        named = given.merge(Resource({"service.name": f"shipseal-{role}"})) if unnamed else given
        made = TracerProvider(resource=named, span_limits=limits, shutdown_on_exit=False)
        made.add_span_processor(batches)
        return made

    return provider
