"""From the paths and globs of a project file to files, all of them inside the repository.

The file comes with a pull request, so it must not be able to name a file of the machine.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from shipseal.errors import InputError, UnusableReportError
from shipseal.files.inputs import files_below
from shipseal.files.listing import printable
from shipseal.files.project import Project

#: These lie in a checkout, and hold a job's token or a gate's keys.
_PRIVATE_FOLDERS = frozenset((".git", ".shipseal"))


class ProjectPaths:
    """Finds what the keys of a project file name: its own, or those of one of its services."""

    def __init__(self, project: Project, service: str = "") -> None:
        self._project = project
        self._table = f"services.{service}." if service else ""
        self._folder = project.file.parent
        if service:
            self._folder = self.one("path", project.table.services[service].path)

    def one(self, key: str, pattern: str) -> Path:
        """Find the one file or folder that a key names. Raises InputError if there are more."""
        first, *others = self.every(key, [pattern])
        if others:
            cause = f"{pattern!r} matches {len(others) + 1:,} paths, where one is expected"
            raise self._error(key, cause, "Name one of them.", "invalid_project")
        return first

    def every(self, key: str, patterns: Iterable[str]) -> tuple[Path, ...]:
        """Find all that a key names. Raises InputError if any pattern matches nothing."""
        found: list[Path] = []
        for pattern in patterns:
            matched = self.matches(key, pattern)
            if not matched:
                # A report that was never written is missing evidence, not wrong usage.
                kind = UnusableReportError if key == "evidence" else InputError
                raise kind(
                    f"{pattern!r} matches nothing in {printable(str(self._folder))}/",
                    source=self._project.name,
                    place=self._table + key,
                    remedy="Run the step that makes it, or correct the path.",
                    code="no_match",
                )
            found += matched
        return tuple(dict.fromkeys(found))

    def matches(self, key: str, pattern: str) -> list[Path]:
        """List what one path or glob matches. Raises InputError if any of it is out of bounds."""
        if "\0" in pattern or Path(pattern).is_absolute():
            cause = f"{pattern!r} is not a relative path"
            raise self._error(key, cause, "Write it from the file's folder.", "outside_repository")
        # A folder stands for all that is in it, and Pythons differ on what a last `**` matches.
        pattern = pattern.rstrip("/").removesuffix("/**")
        literal = self._folder / ("." if pattern == "**" else pattern)
        self.confine(key, literal)
        try:
            found = [literal] if os.path.lexists(literal) else sorted(self._folder.glob(pattern))
        except ValueError as error:
            remedy = "Write ** as a whole step, as in reports/**/*.xml."
            raise self._error(key, str(error), remedy, "invalid_project") from None
        for path in found:
            self.confine(key, path)
            # The links in these folders are followed. Among artifacts, a link is sealed as a link.
            if key in ("evidence", "policy") and path.is_dir():
                for entry in files_below(path):
                    self.confine(key, Path(entry.path))
        return found

    def confine(self, key: str, path: Path) -> None:
        """Raise InputError if a path leads out of the repository, or into its private folders."""
        real, root, home = Path(os.path.realpath(path)), self._project.root, self._project.home
        if not real.is_relative_to(root):
            where = "out of the repository"
        elif _PRIVATE_FOLDERS & {part.lower() for part in real.relative_to(root).parts} or (
            real.is_relative_to(home) and not root.is_relative_to(home)
        ):
            where = "into git's or a gate's own files"
        else:
            return
        remedy = "Copy the file into the repository, or name it with a flag."
        cause = f"{printable(str(path))} leads {where}"
        raise self._error(key, cause, remedy, "outside_repository")

    def _error(self, key: str, cause: str, remedy: str, code: str) -> InputError:
        place = self._table + key
        return InputError(cause, source=self._project.name, place=place, remedy=remedy, code=code)
