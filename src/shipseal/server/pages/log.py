"""The audit log, and whether it is what the reviewer signed."""

import msgspec
from starlette.responses import Response

from shipseal.errors import RefusedError
from shipseal.gate.admin import log, log_entries
from shipseal.model.records import LogEntry
from shipseal.server.pages.page_request import Member

#: A log of up to this many entries is checked whole on every visit, and a longer one on request.
CHECKED_UNASKED = 2_000


def log_page(member: Member) -> Response:
    """Show one page of the log. A POST asks for all of it to be checked, however long it is."""
    caller, asked = member.caller, member.request.method == "POST"
    entries: list[LogEntry] = []
    checkpoint, checked, fault, remedy = None, None, "", ""
    try:
        with member.gate.database.read() as db:
            entries = log_entries.recent_entries(db, caller, member.number("before"))
            checkpoint = log.prove_entries(db, caller, entries)
        if asked or checkpoint.size <= CHECKED_UNASKED or not entries:
            checked = log.check_log(member.gate, caller)
    except RefusedError as error:
        fault, remedy = error.message, error.remedy
    except msgspec.DecodeError:
        fault = "an entry on this page cannot be read"
    return member.render(
        "log",
        entries=entries,
        checkpoint=checkpoint,
        checked=checked,
        fault=fault,
        remedy=remedy,
        asked=asked,
    )
