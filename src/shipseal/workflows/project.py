"""What a project file adds to a command: the gate to use, and a service's files and policy."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from shipseal.errors import InputError
from shipseal.files.inputs import read_file
from shipseal.files.project import Project, ServiceTable, find_project
from shipseal.files.project_paths import ProjectPaths
from shipseal.limits import LIMITS
from shipseal.policy.layers import ENVIRONMENT, Layer, extends_of
from shipseal.settings import Settings
from shipseal.workflows.policy_files import policy_paths

if TYPE_CHECKING:
    from shipseal.workflows.build import Files
    from shipseal.workflows.session import Target


#: The commands that take their gate from the project file. It comes with a pull request, so no
#: command is here that gives a deploy step its trust, or that sends a secret of its own.
_PROJECT_COMMANDS = frozenset(
    (
        *("approve", "cancel", "diff", "doctor", "find", "identity", "list", "mcp", "policy"),
        *("recheck", "record", "reject", "review", "revoke", "running", "show", "ui"),
        *("waiver", "withdraw"),
    )
)


def command_target(command: str, settings: Settings) -> "Target":
    """Choose a command's gate. Raises InputError if only a file that it distrusts names one."""
    if command in _PROJECT_COMMANDS:
        return project_target(find_project(settings), settings)
    project = None
    if not (settings.reviewer or settings.home or settings.database_url):
        with suppress(InputError):
            project = find_project(settings)
    if project and project.table.reviewer:
        raise InputError(
            f"it names a reviewer, and `shipseal {command}` takes none from a project file",
            source=project.name,
            remedy="Set SHIPSEAL_REVIEWER or --reviewer to its address, or SHIPSEAL_HOME to use "
            "the gate in a home.",
            code="project_not_trusted",
        )
    return project_target(None, settings)


def project_target(project: Project | None, settings: Settings) -> "Target":
    """Choose the gate: by the flags and variables in the settings, then by the project file."""
    # Imported late, since it loads the cryptography, which `check` does not need.
    from shipseal.files.home import Home
    from shipseal.workflows.session import Target

    if project:
        table = project.table
        # With a gate in this process, the tools would be given every waiting review's reports.
        served = bool(settings.reviewer or table.reviewer)
        if table.tools and not served and not settings.tools:
            raise InputError(
                "it names the tools, and no reviewer is set",
                source=project.name,
                remedy="Add `reviewer`, or remove `tools`.",
                code="invalid_project",
            )
        file = "" if settings.trust else _trust_file(project)
        settings = settings.with_project(reviewer=table.reviewer, tools=table.tools, trust=file)
    given, home = Path(settings.trust) if settings.trust else None, Home(None, settings)
    return Target(settings.reviewer or None, settings.tools or None, given, home=home)


def _trust_file(project: Project) -> str:
    """A file that is not exported yet stops only the commands that read it."""
    if not (pattern := project.table.trust):
        return ""
    paths = ProjectPaths(project)
    is_there = paths.matches("trust", pattern)
    return str(paths.one("trust", pattern) if is_there else project.file.parent / pattern)


@dataclass(frozen=True)
class ListedService:
    """A service that the project file lists."""

    project: Project
    name: str

    @classmethod
    def find(cls, project: Project | None, name: str) -> "ListedService | None":
        """Look a service up in the project file, if there is one."""
        return cls(project, name) if project and name in project.table.services else None

    @property
    def table(self) -> ServiceTable:
        """Give its keys in the project file."""
        return self.project.table.services[self.name]

    def paths(self, key: str) -> tuple[Path, ...]:
        """Find its `inventory`, `evidence` or `artifact`. Raises InputError if one is missing."""
        return ProjectPaths(self.project, self.name).every(key, getattr(self.table, key))

    def files(self, given: "Files") -> "Files":
        """Complete a build with the service's files. A flag replaces the key of its name.

        Flags that describe a whole build or a whole part are taken alone.
        """
        if given.inventories or (given.part and given):
            return given
        return replace(
            given,
            inventories=self.inventories(),
            evidence=given.evidence or self.paths("evidence"),
            artifacts=given.artifacts or self.paths("artifact"),
            exclude=given.exclude or self.table.exclude,
            omit_dev=given.omit_dev or self.table.omit_dev,
        )

    def inventories(self) -> tuple[Path, ...]:
        """Find its inventories. Raises InputError if it lists none."""
        if found := self.paths("inventory"):
            return found
        raise InputError(
            "it lists no inventory",
            source=self.project.name,
            place=f"services.{self.name}",
            remedy='Name the service\'s SBOM or lock file, as in inventory = ["uv.lock"].',
            code="invalid_project",
        )

    def stray_policies(self, environment: str) -> list[str]:
        """If it has no policy of its own, warn of each that may be its own under an old name."""
        files = {}
        with suppress(InputError):
            if (folder := project_policy(self.project)) and folder.is_dir():
                files = dict(policy_paths(folder))
        if (environment, self.name) in files:
            return []
        return [
            f"{environment}/{file.name} is the policy of no listed service, and {self.name} has "
            "none of its own. If the service was renamed, rename that file too."
            for (place, service), file in files.items()
            if place == environment and service and service not in self.project.table.services
        ]

    def previous(self, environment: str, *, first_release: bool) -> Path | None:
        """Find its `previous`. Raises InputError if it is missing, unless for a first release."""
        pattern = self.table.previous.replace("{env}", environment)
        paths = ProjectPaths(self.project, self.name)
        if not pattern or (first_release and not paths.matches("previous", pattern)):
            return None
        try:
            return paths.one("previous", pattern)
        except InputError as error:
            if error.code == "no_match":
                error.remedy = "Put the last seal there, or say --first-release if there is none."
            raise


def listed_inputs(settings: Settings) -> list[Path]:
    """List the inventories and the evidence of every service, as far as they can be found now."""
    found: list[Path] = []
    with suppress(InputError):
        if project := find_project(settings):
            for name, table in project.table.services.items():
                for pattern in (*table.inventory, *table.evidence):
                    with suppress(InputError):
                        found += ProjectPaths(project, name).matches("inventory", pattern)
    return found


def project_policy(project: Project | None) -> Path | None:
    """Find the policy file or folder that the project file names, if it names one."""
    if project is None or not project.table.policy:
        return None
    paths = ProjectPaths(project)
    policy = paths.one("policy", project.table.policy)
    pending = [file for _, file in policy_paths(policy)] if policy.is_dir() else [policy]
    seen = set()
    while pending:
        paths.confine("policy", file := pending.pop())
        if (real := os.path.realpath(file)) not in seen:
            seen.add(real)
            pending += _extended(file)
    return policy


def _extended(file: Path) -> list[Path]:
    """The file that a policy extends by path. One that is broken is reported when it is used."""
    with suppress(InputError):
        extends = extends_of(Layer(file.name, read_file(file, limit=LIMITS.policy_bytes)))
        if extends not in ("", ENVIRONMENT) and "\0" not in extends:
            return [file.parent / extends]
    return []
