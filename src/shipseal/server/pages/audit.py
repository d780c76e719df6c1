"""The download of a period's audit, from the Reviews page."""

from starlette.responses import Response

from shipseal.audit.export import export_audit
from shipseal.limits import LIMITS
from shipseal.messages.audit import AuditRequest
from shipseal.server.pages.page_request import Member
from shipseal.server.pages.review import as_download


def download_audit(member: Member) -> Response:
    """Send the folder that `shipseal audit` writes, as a zip."""
    request = AuditRequest(**member.values("since", "until", "service", "environment"))
    archive = export_audit(member.gate, member.caller, request, LIMITS.audit_page_bytes)
    return as_download(archive, f"audit-{request.since}-to-{request.until}.zip")
