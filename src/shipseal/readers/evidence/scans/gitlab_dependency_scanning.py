"""GitLab's gl-dependency-scanning-report.json."""

from collections.abc import Collection

from shipseal.policy.scan_coverage import LANGUAGE_TYPES
from shipseal.readers.document import Document
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.scans.advisories import scan
from shipseal.readers.evidence.scans.ecosystems import file_type, package_purl, purl_type
from shipseal.readers.evidence.scans.gitlab_scanning import GitLabReport, entry_record

#: Each of these analyzers runs as a job of its own, and sees only its own ecosystems.
_ANALYZERS = {
    "gemnasium": {"cargo", "composer", "conan", "gem", "golang", "npm", "nuget"},
    "gemnasium-maven": {"maven"},
    "gemnasium-python": {"pypi"},
}


def read(document: Document) -> Reading:
    """Read the findings, and the scanned packages where the report lists them."""
    report = document.json(GitLabReport)
    report.scan.check_success()
    # Container scanning writes such a report too, only to list the image's packages.
    if report.scan.tool_id() == "gcs" and not report.vulnerabilities:
        return scan((), made=report.scan.made())
    files = report.dependency_files or []
    types = {one.path: purl_type(one.package_manager) or file_type(one.path) for one in files}
    return scan(
        (
            entry_record(one, types.get(one.location.file) or file_type(one.location.file))
            for one in report.vulnerabilities or ()
        ),
        ecosystems=_unlisted(report),
        listed=(
            package_purl(types[file.path], one.package.name, one.version)
            for file in files
            for one in file.dependencies or ()
        ),
        made=report.scan.made(),
    )


def _unlisted(report: GitLabReport) -> Collection[str]:
    """The types that a report with no list of packages may have covered."""
    major = report.version.partition(".")[0]
    # Version 15 of the schema dropped the list. Before that, an empty one means no packages.
    if report.dependency_files or (report.dependency_files == [] and major.zfill(2) < "15"):
        return ()
    return _ANALYZERS.get(report.scan.tool_id(), LANGUAGE_TYPES)
