"""Our errors as they cross the wire, and back."""

from shipseal.errors import (
    BusyError,
    DeniedError,
    InputError,
    NotFoundError,
    RefusedError,
    ServiceError,
    ShipsealError,
    UnauthenticatedError,
    own_error,
)
from shipseal.limits import LIMITS
from shipseal.messages.api import Problem
from shipseal.telemetry import logs


class TooLargeError(InputError):
    """A request past the limit on size."""

    code = "too_large"


class MisdirectedError(ServiceError):
    """A request for a host name that is not this service's."""

    code = "misdirected"


class InternalError(ServiceError):
    """An unexpected fault in a service, of which the caller is told only the trace id."""

    code = "internal"

    def __init__(self) -> None:
        super().__init__("an internal error", remedy="Give the trace id to the service's operator.")


class UnavailableError(ServiceError):
    """A service did not answer, or said that it cannot now. Trying again may help."""


# Subclasses come before their bases.
_KINDS: tuple[tuple[type[ShipsealError], str, int], ...] = (
    (UnauthenticatedError, "unauthenticated", 401),
    (DeniedError, "denied", 403),
    (BusyError, "busy", 429),
    (MisdirectedError, "misdirected", 421),
    (InternalError, "internal", 500),
    (ServiceError, "unavailable", 503),
    (NotFoundError, "not_found", 404),
    (RefusedError, "refused", 409),
    (TooLargeError, "too_large", 413),
    (ShipsealError, "invalid", 400),
)
_RECEIVED: dict[str, type[ShipsealError]] = {
    "unauthenticated": DeniedError,
    "denied": DeniedError,
    "unavailable": UnavailableError,
    "not_found": NotFoundError,
    "refused": RefusedError,
    "too_large": InputError,
    "invalid": InputError,
}


def as_problem(error: ShipsealError) -> tuple[int, Problem]:
    """Return the HTTP status and the body that report an error."""
    kind, status = next((kind, status) for cls, kind, status in _KINDS if isinstance(error, cls))
    return status, Problem(error.message, error.remedy, kind, logs.trace_id(), error.code)


def as_error(problem: Problem, sender: str) -> ShipsealError:
    """Rebuild the error that `sender` reported, with its type and code."""
    kind = _RECEIVED.get(problem.kind, ServiceError)
    message = problem.error[: LIMITS.text_length]
    if issubclass(kind, ServiceError):
        message = f"{sender} answered: {message}"
    if problem.kind in ("internal", "unauthenticated") and problem.trace_id:
        message += f" (trace {problem.trace_id[:32]})"
    return kind(message, remedy=problem.remedy[: LIMITS.text_length], code=problem.code[:100])


def explained(role: str, error: Exception) -> ShipsealError:
    """Return the error to show a caller. An unexpected one is logged, and its text hidden."""
    if own := own_error(error):
        return own
    logs.log_fault(role, error)
    return InternalError()
