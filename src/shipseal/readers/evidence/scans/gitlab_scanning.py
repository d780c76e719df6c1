"""What GitLab's dependency and container scanning reports have in common."""

import re

from msgspec import Struct

from shipseal.model.facts import Vulnerability
from shipseal.model.severity import rate
from shipseal.readers.evidence.gitlab_job import Job
from shipseal.readers.evidence.scans.advisories import record
from shipseal.readers.evidence.scans.ecosystems import package_purl

#: Identifiers of a class of flaws, which must not join two advisories.
_CLASSES = ("cwe", "owasp", "wasc")
_UPGRADE = re.compile(r"Upgrade (?:\S+ (?:from \S+ )?)?to (?:versions? )?(.+)")


class _Package(Struct, frozen=True):
    name: str = ""


class Dependency(Struct, frozen=True):
    """One version of one package."""

    package: _Package = _Package()
    version: str | None = None


class _Location(Struct):
    dependency: Dependency = Dependency()
    file: str = ""
    image: str = ""
    operating_system: str = ""


class _Identifier(Struct):
    type: str = ""
    value: str = ""


class _Vector(Struct):
    vector: str | None = None


class GitLabVulnerability(Struct):
    """One advisory against one dependency."""

    location: _Location
    id: str | None = None
    identifiers: list[_Identifier] | None = None
    severity: str | None = None
    cvss_vectors: list[_Vector] | None = None
    solution: str | None = None


class _File(Struct):
    path: str = ""
    package_manager: str = ""
    dependencies: list[Dependency] | None = None


class GitLabReport(Struct):
    """A report of either kind."""

    vulnerabilities: list[GitLabVulnerability] | None
    version: str = ""
    dependency_files: list[_File] | None = None
    scan: Job = Job()


def entry_record(entry: GitLabVulnerability, ecosystem: str) -> Vulnerability:
    """Make the finding for an entry. It goes by a public id where it has one."""
    identifiers = [
        one for one in entry.identifiers or () if not one.type.lower().startswith(_CLASSES)
    ]
    identifiers.sort(key=lambda one: one.type.lower() == "gemnasium")
    dependency, solution = entry.location.dependency, entry.solution or ""
    name = dependency.package.name
    upgrade = _UPGRADE.match(solution)
    words = (word.rstrip(".,") for word in (upgrade[1].split() if upgrade else ()))
    return record(
        [one.value for one in identifiers] or [entry.id],
        rate(entry.severity, ((None, one.vector) for one in entry.cvss_vectors or ())),
        name,
        dependency.version,
        purl=package_purl(ecosystem, name, dependency.version),
        fixed_in=(word for word in words if re.match(r"v?[0-9]", word)),
        paths=[entry.location.file],
        unfixed="no solution" in solution.lower(),
    )
