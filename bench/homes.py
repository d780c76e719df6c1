"""A home to review in, as a user sets one up: with the command line."""

import contextlib
import itertools
import json
import socket
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.timing import Command, WrongResultError
from shipseal.files import home as home_folder
from shipseal.settings import Settings
from shipseal.workflows.session import Target


@dataclass
class Home:
    folder: Path
    #: By role, while they run.
    services: dict[str, dict] = field(default_factory=dict)
    versions: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    #: For every command in this home, and so for its services.
    env: dict[str, str] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.folder / ".shipseal"

    def target(self) -> Target:
        """For a client in this process."""
        urls = {role: each["url"] for role, each in self.services.items()}
        return Target(**urls, home=home_folder.Home(self.path, Settings.read()))

    def command(self, *words: object) -> Command:
        env = {f"SHIPSEAL_{role.upper()}": each["url"] for role, each in self.services.items()}
        env["SHIPSEAL_HOME"] = str(self.path)
        return Command(["shipseal", *words], cwd=self.folder, env=self.env | env)

    def ask(self, *words: object) -> dict:
        return json.loads(self.command(*words, "--json").output())

    def review(self, *options: object, holds=lambda answer: True) -> Command:
        """Each run seals a new version of `shop`, into shop.seal."""

        def words() -> list[object]:
            release = f"shop@{next(self.versions)}.0"
            return ["shipseal", "review", release, *options, "--out", "shop.seal", "--json"]

        def is_right(out: str, _: str) -> bool:
            answer = json.loads(out)
            sealed = answer["state"] == "sealed" and (self.folder / "shop.seal").exists()
            return sealed and holds(answer)

        return replace(self.command(), words=words, is_right=is_right)

    @contextlib.contextmanager
    def served(self) -> Iterator["Home"]:
        tools, reviewer = free_ports(2)
        try:
            started = replace(self, env=self.env | {"SHIPSEAL_ALLOW_UNCONFINED": "1"}).ask(
                "up", "--tools-port", tools, "--reviewer-port", reviewer
            )
        except WrongResultError as error:
            # The folder is about to be deleted.
            logs = (log.read_text()[-2000:] for log in self.path.glob("logs/*.log"))
            raise WrongResultError("".join((str(error), *logs))) from None
        try:
            yield replace(self, services={each["role"]: each for each in started["services"]})
        finally:
            self.ask("down")


def new_home(folder: Path, policy: str = "[tests]\n", env: dict[str, str] | None = None) -> Home:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gate.toml").write_text(policy)
    home = Home(folder, env=env or {})
    home.ask("policy", "set", "gate.toml")
    home.ask("trust", "export", "--out", "trust.json")
    return home


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        bound = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in bound]
