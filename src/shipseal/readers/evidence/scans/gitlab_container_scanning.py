"""GitLab's gl-container-scanning-report.json."""

from shipseal.policy.scan_coverage import SYSTEM_TYPES
from shipseal.readers.document import Document
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.scans.advisories import scan
from shipseal.readers.evidence.scans.ecosystems import system_types
from shipseal.readers.evidence.scans.gitlab_scanning import GitLabReport, entry_record
from shipseal.readers.subjects import subject


def read(document: Document) -> Reading:
    """Read the findings. It covers system packages, and only a finding names the image."""
    report = document.json(GitLabReport)
    report.scan.check_success()
    entries = report.vulnerabilities or []
    systems = {kind for one in entries for kind in system_types(one.location.operating_system)}
    images = {one.location.image for one in entries}
    return scan(
        (entry_record(one, one.location.operating_system) for one in entries),
        ecosystems=systems or SYSTEM_TYPES,
        subject=subject(image=images.pop() if len(images) == 1 else None),
        made=report.scan.made(),
    )
