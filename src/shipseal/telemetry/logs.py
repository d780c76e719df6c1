"""JSON logs and spans, joined by one trace id. They carry ids and digests, never content."""

import logging
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TextIO

from shipseal.errors import InputError
from shipseal.settings import Settings
from shipseal.telemetry import export, tracing
from shipseal.telemetry.tracing import span, trace_headers, trace_id

__all__ = ["claim_process", "log", "log_fault", "span", "start", "trace_headers", "trace_id"]

_write: Callable[..., object] | None = None
_debug = False


def start(settings: Settings, stream: TextIO | None = None) -> None:
    """Log to the file that SHIPSEAL_LOG names (`-` is stderr), else to `stream`, else nowhere.

    A service gives a stream, and so claims the process. Without one, nothing global is touched.
    """
    global _write, _debug
    name, _debug = settings.log, settings.debug
    chosen = sys.stderr if name == "-" else _log_file(name) if name else stream
    _write = _json_lines(chosen) if chosen else None
    if stream and (warning := claim_process()):
        log("process", warning)


@cache
def claim_process() -> str:
    """Set up logging and tracing for the whole process, and return any warning.

    Only shipseal's own commands call this, never a program that imports it.
    """
    os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")
    logging.getLogger().addHandler(_Unquoted(logging.WARNING))
    logging.captureWarnings(True)
    try:
        tracing.record_with(export.providers_from_environment())
    except InputError as error:
        return f"spans are not exported: {error.message}"
    return ""


def log(role: str, event: str, **fields: Any) -> None:
    """Write one log line, which is also an event of the current span."""
    tracing.current_span().add_event(event, fields)
    _line(role, event, **fields)


def log_fault(role: str, error: BaseException) -> None:
    """Log an error's type and place. Its message is left out, since it may quote a caller."""
    if _debug:
        traceback.print_exception(error)
    log(role, "fault", **_described(error))


def _described(error: BaseException) -> dict[str, object]:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    frames = [
        f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)
    ]
    return {"error": type(error).__name__, "frames": frames[-12:]}


class _Unquoted(logging.Handler):
    """Says where a library complained, but not its words, which quote what it could not parse."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        _line(
            "process",
            f"library {record.levelname.lower()}",
            logger=record.name,
            at=f"{record.filename}:{record.lineno}",
            **(_described(error) if error else {}),
        )


def _line(role: str, event: str, **fields: object) -> None:
    if _write is not None:
        # A full disk under the log must not fail a request that has changed the store.
        with suppress(OSError):
            _write(event, role=role, trace_id=trace_id(), **fields)


def _json_lines(stream: TextIO) -> Callable[..., object]:
    import structlog

    stamp = structlog.processors.TimeStamper(fmt="iso", key="time")
    # Built whole, so that structlog's global configuration is neither read nor changed.
    processors: list[structlog.typing.Processor] = [stamp, structlog.processors.JSONRenderer()]
    write: Callable[..., object] = structlog.BoundLogger(
        structlog.WriteLogger(stream), processors, {}
    ).info
    return write


@cache
def _log_file(name: str) -> TextIO:
    try:
        return Path(name).open("a", encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"cannot write to {name}: {error.strerror}", source="SHIPSEAL_LOG"
        ) from None
