"""A gate to test against: embedded, or with both services on loopback sockets."""

import contextlib
import itertools
import time
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
from sqlalchemy import select

from shipseal.files.home import Home, read_key
from shipseal.gate.admin.setup import open_gate
from shipseal.gate.transaction import Gate
from shipseal.hosting.reviewer import reviewer_service
from shipseal.hosting.tools import tools_service
from shipseal.messages.addresses import origin_of
from shipseal.settings import Settings
from shipseal.store import tables
from shipseal.store.database import Database
from shipseal.telemetry import logs
from shipseal.trust.tokens import issue_token
from tests.support import cli
from tests.support.builds import POLICY, write_build
from tests.support.servers import free_socket, running


@dataclass
class Deployment:
    """Tests that share one keep apart by each taking a `service()` of its own."""

    folder: Path
    gate: Gate
    #: Both are `None` where it is embedded.
    reviewer: str | None = None
    tools: str | None = None
    _numbers: itertools.count = field(default_factory=itertools.count)

    @property
    def home(self):
        return self.gate.keyring.home

    def settings(self, who="owner"):
        database = self.gate.database
        url = database.url.render_as_string(hide_password=False) if database.is_postgres else None
        return {
            "SHIPSEAL_HOME": self.home.path,
            "SHIPSEAL_DATABASE_URL": url,
            "SHIPSEAL_REVIEWER": self.reviewer,
            "SHIPSEAL_TOOLS": self.tools,
            "SHIPSEAL_KEY": self.key_file(who),
        }

    def run(self, *args, who="owner", env=None, stdin=None):
        return cli.run(*args, cwd=self.folder, env=self.settings(who) | (env or {}), stdin=stdin)

    def ok(self, *args, **options):
        """The JSON of a command that must succeed."""
        result = self.run(*args, "--json", **options)
        assert result.code == 0, result.err + result.out
        return result.json

    def key_file(self, who):
        return self.home.owner_key if who == "owner" else self.folder / f"{who}.pem"

    def identity(self, kind, *roles, flags=()):
        """A new identity with a key. Returns its name."""
        name = f"{kind}-{next(self._numbers)}"
        roles = [word for role in roles for word in ("--role", role)]
        key = self.key_file(name)
        self.ok("identity", "add", name, "--kind", kind, *roles, "--key-out", key, *flags)
        return name

    def service(self, policy=POLICY, environment="production"):
        """A new service with a policy of its own. Returns its name."""
        name = f"shop{next(self._numbers)}"
        self.set_policy(name, policy, environment)
        return name

    def set_policy(self, service, policy, environment="production"):
        path = self.folder / f"{service}.toml"
        path.write_text(policy)
        self.ok("policy", "set", path, "--service", service, "--env", environment, "--replace")

    def build(self, **options):
        return write_build(self.folder / f"build{next(self._numbers)}", **options)

    def trust_file(self):
        path = self.folder / f"trust{next(self._numbers)}.json"
        self.ok("trust", "export", "--out", path)
        return path

    def token(self, who="owner", audience=None, **options):
        key = read_key(self.key_file(who))
        return issue_token(key, audience or self.reviewer, int(time.time()), **options)

    def http(self, who="owner", audience=None):
        """A plain client of the reviewer, or of `audience`. With `who=None` it shows no token."""
        headers = {"authorization": f"Bearer {self.token(who, audience)}"} if who else {}
        return httpx2.Client(
            base_url=audience or self.reviewer, headers=headers, trust_env=False, verify=False
        )

    def a2a(self, method, params, who="owner"):
        """One A2A 1.0 call over JSON-RPC. Returns the HTTP response."""
        call = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        with self.http(who) as http:
            return http.post("/", json=call, headers={"A2A-Version": "1.0"})

    def say(self, *parts, who="owner", **fields):
        """Send a message, whose plain strings are text parts. Returns the task."""
        parts = [{"text": part} if isinstance(part, str) else part for part in parts]
        message = {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts, **fields}
        return self.a2a("SendMessage", {"message": message}, who).json()["result"]["task"]

    def state(self):
        """Every stored row but the spent tokens, to show that a refusal changed nothing."""
        with self.gate.database.read() as db:
            return {
                name: set(map(tuple, db.execute(select(table))))
                for name, table in tables.metadata.tables.items()
                if table is not tables.nonces
            }


@contextlib.contextmanager
def embedded(folder, database_url=None):
    logs.start(Settings.read())
    gate = open_gate(Home(folder / "home", Settings.read()), database_url)
    with contextlib.closing(gate.database):
        yield Deployment(folder, gate)


@contextlib.contextmanager
def served(folder, database_url=None, *, open_calls=True, signed_only=False, tools=None, notify=()):
    """`tools` is the address of another MCP server for the reviewer to use, and `notify` lists
    the origins that notices may go to."""
    with embedded(folder, database_url) as deployment, contextlib.ExitStack() as stack:
        gate = deployment.gate
        gate.notify_origins = frozenset(map(origin_of, notify))
        if tools is None:
            bound, origin = free_socket()
            tools = f"{origin}/mcp"
            store = Database(gate.database.url, read_only=True)
            stack.callback(store.close)
            service = tools_service(store, tools, Settings.read(), open_calls=open_calls)
            stack.enter_context(running(service, bound))
        bound, url = free_socket()
        service = reviewer_service(gate, url, tools, open_calls=open_calls, signed_only=signed_only)
        stack.enter_context(running(service, bound))
        deployment.reviewer, deployment.tools = url, tools
        yield deployment
