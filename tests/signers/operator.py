"""Someone who runs commands in a home that is not set up yet."""

from dataclasses import dataclass
from pathlib import Path

from shipseal.files.home import Home, read_key
from shipseal.settings import Settings
from tests.support import cli
from tests.support.builds import POLICY, write_build


@dataclass
class Operator:
    folder: Path
    database_url: str | None = None

    @property
    def home(self):
        return Home(self.folder / "home", Settings.read())

    def run(self, *args, env=None):
        self.folder.mkdir(exist_ok=True)
        own = {"SHIPSEAL_HOME": self.home.path, "SHIPSEAL_DATABASE_URL": self.database_url}
        return cli.run(*args, cwd=self.folder, env=own | (env or {}))

    def ok(self, *args, env=None):
        result = self.run(*args, "--json", env=env)
        assert result.code == 0, result.err + result.out
        return result.json

    def refusal(self, *args, env=None):
        """The exit code and the error's code."""
        result = self.run(*args, "--json", env=env)
        return result.code, result.json.get("code")

    def review_flags(self, version):
        (self.folder / "policy.toml").write_text(POLICY)
        flags = write_build(self.folder / "build").flags
        return f"shop@{version}", "--policy", "policy.toml", *flags, "--out", f"{version}.seal"

    def seal(self, version, env=None):
        self.ok("review", *self.review_flags(version), env=env)

    def verify(self, version, trust):
        """The exit code of `verify`."""
        files = f"{version}.seal", self.folder / "build" / "dist"
        return self.run("verify", *files, "--trust", trust, "--release", f"shop@{version}").code

    def trust(self, name):
        self.ok("trust", "export", "--out", name)
        return self.folder / name

    def sealing_keys(self):
        """Their ids, with the active one last."""
        keys = [key for key in self.ok("trust", "export")["keys"] if key["use"] == "seal"]
        return [key["id"] for key in sorted(keys, key=lambda key: not key["not_after"])]

    def private_keys(self):
        """The ids of the private keys in the home, but for the owner's, reviewer's and card's."""
        cards = {key["id"] for key in self.ok("trust", "export")["keys"] if key["use"] == "card"}
        files = set(self.home.keys.glob("*.pem")) - {self.home.owner_key, self.home.reviewer_key}
        return {read_key(path).public.id for path in files} - cards
