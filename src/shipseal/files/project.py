"""The project file, `shipseal.toml`: finding it, and reading its keys."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field

from shipseal.encoding import decode_text
from shipseal.errors import InputError
from shipseal.files.checkouts import repository_root
from shipseal.files.inputs import read_file
from shipseal.files.listing import printable
from shipseal.limits import LIMITS
from shipseal.model.names import check_name
from shipseal.policy.values import read_value
from shipseal.settings import Settings
from shipseal.toml import parse_toml

PROJECT_FILE = "shipseal.toml"
Text = Annotated[str, Meta(min_length=1)]


class ServiceTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The files of one service. Paths may be globs, and stay inside the repository."""

    path: Annotated[Text, Meta(description="The folder where the other paths start.")] = "."
    inventory: Annotated[tuple[Text, ...], Meta(description="SBOMs or lock files.")] = ()
    evidence: Annotated[tuple[Text, ...], Meta(description="Reports, or folders of them.")] = ()
    artifact: Annotated[tuple[Text, ...], Meta(description="Files or folders that ship.")] = ()
    exclude: Annotated[tuple[Text, ...], Meta(description="Artifacts to leave out.")] = ()
    omit_dev: Annotated[bool, Meta(description="Leave out development dependencies.")] = False
    previous: Annotated[
        str, Meta(description="The last seal: the baseline, where no gate keeps one.")
    ] = ""


class ProjectTable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A shipseal project file. It holds no secret."""

    policy: Annotated[
        str, Meta(description="A policy file, or a folder of ENV.toml and ENV/SERVICE.toml.")
    ] = ""
    trust: Annotated[
        str, Meta(description="The reviewer's trust file. A deploy step never takes it from here.")
    ] = ""
    reviewer: Annotated[str, Meta(description="The address of a running reviewer.")] = ""
    tools: Annotated[str, Meta(description="The address of that reviewer's tools.")] = ""
    services: dict[str, ServiceTable] = field(default_factory=dict)


class Project(NamedTuple):
    """A project file that has been read."""

    #: The file, as a path from the working folder.
    file: Path
    #: The real path of the repository's root, or of the file's folder where there is no repository.
    root: Path
    table: ProjectTable
    #: The real path of the gate's home, where none of the file's paths may lead.
    home: Path

    @property
    def name(self) -> str:
        """Spell the file's path for a message."""
        return printable(str(self.file))


def locate_project() -> Path | None:
    """Find the nearest project file, from the working folder up to the repository's root.

    Outside a repository, another user's file in a folder above, such as /tmp, does not count.
    """
    here = Path.cwd()
    root = repository_root(here)
    for folder in (here, *here.parents):
        file = folder / PROJECT_FILE
        if os.path.lexists(file) and (root or folder == here or file.lstat().st_uid == os.getuid()):
            return Path(os.path.relpath(file))
        if folder == root:
            break
    return None


def find_project(settings: Settings) -> Project | None:
    """Read the nearest project file, if there is one. Raises InputError if it is not valid."""
    if (file := locate_project()) is None:
        return None
    folder, name = file.parent.resolve(), printable(str(file))
    root = repository_root(folder) or folder
    if not Path(os.path.realpath(file)).is_relative_to(root):
        raise InputError(
            "it is a link to a file outside the repository",
            source=name,
            remedy="Put the file itself there.",
            code="outside_repository",
        )
    table = parse_project(read_file(file, limit=LIMITS.policy_bytes), name)
    return Project(file, root, table, Path(os.path.realpath(settings.home or ".shipseal")))


def parse_project(data: bytes, name: str) -> ProjectTable:
    """Parse a project file. Raises InputError, naming the file and the key."""
    try:
        table: ProjectTable = read_value(parse_toml(decode_text(data)), ProjectTable, "")
        for service in table.services:
            check_name("service", service)
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid TOML: {error}"
        raise InputError(cause, source=name, code="invalid_project") from None
    except InputError as error:
        raise InputError(
            error.cause, source=name, place=error.place, remedy=error.remedy, code="invalid_project"
        ) from None
    return table
