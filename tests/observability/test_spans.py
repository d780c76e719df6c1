import sys

import pytest
from mcp import Client
from opentelemetry.sdk.trace import TracerProvider, sampling

from shipseal.agents.mcp.server import Tools
from shipseal.errors import InputError
from shipseal.readers.evidence import read_report
from shipseal.server.middleware.request_auth import RequestAuth
from shipseal.telemetry import export, tracing
from tests.support.codes import raises_code

#: The lowest ids pass any ratio.
LUCKY = f"{1:032x}"
RARE = sampling.TraceIdRatioBased(1e-12)


@pytest.fixture
def recorded():
    def ask(sampler, flags, stranger):
        provider = TracerProvider(sampler, shutdown_on_exit=False)
        tracing.record_with(lambda _: provider)
        with (
            tracing.span(
                "tools request", f"00-{LUCKY}-{2:016x}-{flags}", stranger=stranger
            ) as outer,
            tracing.span("tools call") as inner,
        ):
            assert tracing.trace_id() == LUCKY
            assert tracing.trace_headers()["traceparent"].endswith(f"-0{outer.is_recording():d}")
            assert inner.is_recording() == outer.is_recording()
            return outer.is_recording()

    yield ask
    tracing.record_with(None)


@pytest.mark.parametrize(
    ("sampler", "flags", "stranger", "expected"),
    [
        (sampling.DEFAULT_OFF, "01", False, True),
        (sampling.DEFAULT_OFF, "01", True, False),
        (sampling.DEFAULT_OFF, "00", False, False),
        (sampling.DEFAULT_ON, "00", False, True),
        (sampling.DEFAULT_ON, "00", True, True),
        (RARE, "01", True, False),
        (sampling.ParentBased(RARE), "01", True, False),
        (sampling.ParentBased(RARE), "00", False, True),
    ],
)
def test_who_decides_what_is_recorded(recorded, sampler, flags, stranger, expected):
    assert recorded(sampler, flags, stranger) == expected


@pytest.mark.parametrize("sent", ["", "junk", f"00-{0:032x}-{2:016x}-01"])
def test_with_no_provider_each_trace_still_has_an_id_of_its_own(sent):
    ids = set()
    for _ in range(2):
        with tracing.span("tools request", sent):
            ids.add(int(tracing.trace_id(), 16))
    assert len(ids - {0}) == 2
    assert tracing.trace_id() == ""


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "named, and never reached")


@pytest.mark.parametrize("setting", ["OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none"])
def test_the_standard_switches_turn_export_off(endpoint, monkeypatch, setting):
    monkeypatch.setenv(*setting.split("="))
    assert export.providers_from_environment() is None


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "http/protobuf"),
        ("OTEL_TRACES_EXPORTER=zipkin", "the one exporter"),
        ("OTEL_BSP_MAX_QUEUE_SIZE=-1", "OpenTelemetry refuses"),
    ],
)
def test_a_setting_that_cannot_work_is_explained(endpoint, monkeypatch, setting, why):
    monkeypatch.setenv(*setting.split("="))
    with raises_code("invalid", InputError, why):
        export.providers_from_environment()


def test_a_missing_extra_is_named(endpoint, monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    with pytest.raises(InputError, match="`otlp` extra"):
        export.providers_from_environment()


@pytest.mark.anyio
async def test_without_http_the_tools_take_the_trace_from_the_message():
    async def visit(_):
        seen.append(tracing.trace_id())
        return RequestAuth()

    seen, meta = [], {"traceparent": f"00-{LUCKY}-{2:016x}-01"}
    async with Client(Tools(None, read_report, visit).server()) as client:
        await client.call_tool("build_manifest", {"items": []}, meta=meta)
    assert seen == [LUCKY]
