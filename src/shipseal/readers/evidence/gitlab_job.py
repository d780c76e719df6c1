"""The `scan` member of every GitLab security report: what ran, when, and how it ended."""

from msgspec import Struct

from shipseal.errors import InputError
from shipseal.readers.subjects import made_at


class Tool(Struct, frozen=True):
    """An analyzer, or the scanner that it wraps."""

    id: str = ""
    name: str = ""


class _Message(Struct, frozen=True):
    level: str = ""


class Job(Struct, frozen=True):
    """One run of an analyzer. Old versions of the schema describe none."""

    analyzer: Tool | None = None
    scanner: Tool | None = None
    status: str = "success"
    messages: tuple[_Message, ...] | None = None
    start_time: str | None = None
    end_time: str | None = None

    def tool_id(self) -> str:
        """Return the analyzer's id, or else the scanner's."""
        return (self.analyzer or Tool()).id or (self.scanner or Tool()).id

    def made(self) -> str:
        """Return when the scan ran, as `Reading.made` has it."""
        return made_at(self.end_time or self.start_time)

    def check_success(self) -> None:
        """Raise InputError if the report says that its scan failed."""
        is_fatal = any(one.level == "fatal" for one in self.messages or ())
        status = "fatal" if is_fatal else self.status
        if status.lower() != "success":
            raise InputError(
                f"the scan's status is {status!r}, and not 'success'",
                place="$.scan",
                remedy="Read the log of the scanning job, and run it again.",
                code="tool_failed",
            )
