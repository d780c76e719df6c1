"""Grype's JSON report."""

from collections.abc import Collection

from msgspec import Struct, field

from shipseal.model.facts import Subject, Vulnerability
from shipseal.model.severity import rate
from shipseal.policy.scan_coverage import LANGUAGE_TYPES
from shipseal.readers.document import Document
from shipseal.readers.evidence.reading import Reading
from shipseal.readers.evidence.scans.advisories import record, scan
from shipseal.readers.evidence.scans.ecosystems import file_type, package_purl, system_types
from shipseal.readers.subjects import in_registry, made_at, subject


class _Metrics(Struct, rename="camel"):
    base_score: float | None = None


class _Cvss(Struct):
    vector: str | None = None
    metrics: _Metrics | None = None


class _Fix(Struct):
    versions: list[str] | None = None
    state: str | None = None


class _Advisory(Struct):
    id: str
    severity: str | None = None
    cvss: list[_Cvss] | None = None
    fix: _Fix | None = None


class _Related(Struct):
    id: str


class _Location(Struct):
    path: str | None = None


class _Artifact(Struct):
    name: str
    version: str | None = None
    type: str | None = None
    purl: str | None = None
    locations: list[_Location] | None = None


class _Match(Struct, rename="camel"):
    vulnerability: _Advisory
    artifact: _Artifact
    related_vulnerabilities: list[_Related] | None = None


class _Distro(Struct):
    name: str | None = None
    version: str | None = None


class _Alert(Struct):
    type: str = ""
    metadata: _Distro | None = None


class _Alerted(Struct):
    alerts: list[_Alert] | None = None


class _Image(Struct, rename="camel"):
    user_input: str | None = None
    image_id: str | None = field(default=None, name="imageID")
    manifest_digest: str | None = None
    repo_digests: list[str] | None = None


class _Source(Struct):
    type: str = ""
    target: _Image | str | None = None

    @property
    def text(self) -> str:
        return self.target if isinstance(self.target, str) else ""


class _Status(Struct):
    built: str | None = None


class _Database(_Status):
    """Up to schema 5 the date is here, and from schema 6 under `status`."""

    status: _Status | None = None


class _Descriptor(Struct):
    timestamp: str | None = None
    db: _Database | None = None


class _Report(Struct, rename="camel"):
    matches: list[_Match] | None
    ignored_matches: list[_Match] | None = None
    alerts_by_package: list[_Alerted] | None = None
    source: _Source | None = None
    distro: _Distro | None = None
    descriptor: _Descriptor | None = None


def read(document: Document) -> Reading:
    """Read the matches, ignored ones included. Grype does not list the packages that it saw."""
    report = document.json(_Report)
    descriptor, distro = report.descriptor or _Descriptor(), report.distro or _Distro()
    database = descriptor.db or _Database()
    alerts = {
        one.type: one for entry in report.alerts_by_package or () for one in entry.alerts or ()
    }
    systems = system_types(distro.name) if "distro-disabled" not in alerts else ()
    end_of_life = ""
    if alert := alerts.get("distro-eol"):
        ended = alert.metadata or distro
        end_of_life = " ".join(filter(None, (ended.name, ended.version))) or "unknown"
    matches = [*(report.matches or ()), *(report.ignored_matches or ())]
    source = report.source or _Source()
    return scan(
        map(_record, matches),
        ecosystems=_ecosystems(source, systems),
        listed=[package_purl(None, "", None, source.text) if source.type == "purl" else ""],
        named=(
            package_purl(one.type, one.name, one.version)
            for one in (match.artifact for match in matches)
            if not one.purl
        ),
        subject=_subject(source.target),
        made=made_at(descriptor.timestamp),
        database_built=made_at((database.status or database).built),
        end_of_life=end_of_life,
    )


def _ecosystems(source: _Source, systems: Collection[str]) -> Collection[str]:
    """Pointed at one package or at one lock file, Grype saw nothing else."""
    if source.type in ("purl", "cpe"):
        return ()
    if source.type == "file" and (only := file_type(source.text)):
        return [only]
    return (*LANGUAGE_TYPES, *systems)


def _subject(target: _Image | str | None) -> Subject:
    if not isinstance(target, _Image):
        return subject(None if target == "unknown" else target)
    return subject(
        image=target.user_input,
        registry_digests=target.repo_digests or _digests_from_sbom(target),
        local_digests=[target.image_id, target.manifest_digest],
    )


def _digests_from_sbom(target: _Image) -> list[str]:
    """A scan of a CycloneDX or SPDX document has its image's digest in another field."""
    name, image_id = target.user_input or "", target.image_id or ""
    if not in_registry(name):
        return []
    if image_id.startswith("pkg:oci/"):  # Trivy's CycloneDX
        return [f"{name}@{image_id}"]
    if ":sha256:" in name:  # syft's SPDX
        return [name]
    is_untagged = ":" not in name.rpartition("/")[2]
    if is_untagged and image_id and not image_id.startswith("sha256:"):  # syft's CycloneDX
        return [f"{name}@{target.manifest_digest}"]
    return []


def _record(match: _Match) -> Vulnerability:
    advisory, artifact = match.vulnerability, match.artifact
    scores = (
        (cvss.metrics.base_score if cvss.metrics else None, cvss.vector)
        for cvss in advisory.cvss or ()
    )
    return record(
        [advisory.id, *(related.id for related in match.related_vulnerabilities or ())],
        rate(advisory.severity, scores),
        artifact.name,
        artifact.version,
        purl=artifact.purl,
        ecosystem=artifact.type,
        fixed_in=(advisory.fix.versions or ()) if advisory.fix else (),
        paths=(location.path for location in artifact.locations or ()),
        unfixed=advisory.fix is not None and advisory.fix.state in {"not-fixed", "wont-fix"},
    )
