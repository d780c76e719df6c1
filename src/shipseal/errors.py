"""Every failure that shipseal explains to its user, with the exit code it ends in."""

from collections.abc import Iterator
from enum import IntEnum


class Exit(IntEnum):
    """The exit codes of the commands."""

    OK = 0
    REFUSED = 1
    USAGE = 2
    INCOMPLETE = 3
    WAITING = 4
    SERVICE = 5


class ShipsealError(Exception):
    """A failure with a cause and, where there is one, the next thing to do."""

    exit_code = Exit.USAGE
    #: More of the cause, such as a host name. It is shown on this machine, and never sent.
    local_detail = ""
    #: Names the cause for programs, and stays when the message is reworded. docs/errors.md lists
    #: them. A class gives the general one, and `code=` a more exact one.
    code = "invalid"

    def __init__(self, message: str, *, remedy: str = "", code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.code = code or self.code

    @property
    def local_message(self) -> str:
        """Give the message with its local detail, for whoever runs this process."""
        return ": ".join(filter(None, (self.message, self.local_detail)))


class InputError(ShipsealError):
    """A file, policy or argument that cannot be used as it is."""

    def __init__(
        self, cause: str, *, source: str = "", place: str = "", remedy: str = "", code: str = ""
    ) -> None:
        super().__init__(": ".join(filter(None, (source, place, cause))), remedy=remedy, code=code)
        self.cause = cause
        self.source = source
        self.place = place

    def at(self, place: str) -> "InputError":
        """The same failure, once the caller knows where it happened."""
        return type(self)(
            self.cause, source=self.source, place=place, remedy=self.remedy, code=self.code
        )


class UnusableReportError(InputError):
    """A report that proves nothing: cut short, failed, or with nothing measured."""

    exit_code = Exit.INCOMPLETE
    code = "unusable_report"


class NotFoundError(ShipsealError):
    """No such review, release or identity, as far as this caller may know."""

    code = "not_found"


class RefusedError(ShipsealError):
    """A well-formed request, seal or answer that failed a check."""

    exit_code = Exit.REFUSED
    code = "refused"


class ServiceError(ShipsealError):
    """A service could not be reached, was not trusted, or broke its protocol."""

    exit_code = Exit.SERVICE
    code = "unavailable"


class UntrustedReaderError(ServiceError):
    """An evidence reader's answer cannot be relied on, so the review is not tried again."""


class DeniedError(ServiceError):
    """The caller is known, and may not do this."""

    code = "denied"


class UnauthenticatedError(DeniedError):
    """The caller is not known. The message is fixed; `reason` is for the server's log alone."""

    code = "unauthenticated"

    def __init__(self, reason: str) -> None:
        super().__init__(
            "a valid token is required",
            remedy="Set SHIPSEAL_KEY or SHIPSEAL_TOKEN to the credential of a known identity.",
        )
        self.reason = reason


class BusyError(ServiceError):
    """A limit on rate or queue depth was reached."""

    code = "busy"

    def __init__(self, message: str, *, retry_after: int) -> None:
        super().__init__(message, remedy=f"Try again in {retry_after} s.")
        self.retry_after = retry_after


def leaves_of(error: BaseException) -> Iterator[BaseException]:
    """The errors that task groups have wrapped, or the error itself."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from leaves_of(inner)
    else:
        yield error


def own_error(error: BaseException) -> ShipsealError | None:
    """Find the ShipsealError in an error, which a task group may have wrapped."""
    return next((leaf for leaf in leaves_of(error) if isinstance(leaf, ShipsealError)), None)
