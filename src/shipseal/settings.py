"""The settings of one command or service. Only this module reads the SHIPSEAL_ variables."""

import os
from typing import Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from shipseal.limits import LIMITS, Limits


class Settings(Struct, frozen=True, kw_only=True):
    """Each text comes from the variable of its name, as `home` does from SHIPSEAL_HOME.

    The empty text stands for one that is not set.
    """

    home: str = ""
    database_url: str = ""
    reviewer: str = ""
    tools: str = ""
    trust: str = ""
    key: str = ""
    token: str = ""
    tools_token: str = ""
    grant: str = ""
    signing_key: str = ""
    tls_ca: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    registry_ca: str = ""
    notify_allow: str = ""
    #: What a reviewer rechecks against by itself, and how often.
    advisories: str = ""
    kev: str = ""
    recheck_seconds: str = ""
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = ""
    log: str = ""
    #: Set by `up`, to tell the services that it started from any others.
    instance: str = ""
    #: These two are on when their variable is 1.
    allow_unconfined: bool = False
    debug: bool = False
    limits: Limits = LIMITS
    #: The names of those that the project file gave, which the author of any pull request controls.
    from_project: frozenset[str] = frozenset()

    @classmethod
    def read(cls) -> Self:
        """Read the environment. Only an entry point calls this, and passes the result on."""
        found: dict[str, object] = {}
        for name, default in asdict(cls()).items():
            value = os.environ.get(f"SHIPSEAL_{name.upper()}")
            if value and isinstance(default, str | bool):
                found[name] = value if isinstance(default, str) else value == "1"
        return cls(**found)  # type: ignore[arg-type]

    def with_flags(self, **flags: str | bool | os.PathLike[str] | None) -> Self:
        """Let each flag that has a value beat the variable of its name."""
        given = {
            name: flag if flag is True else os.fspath(flag) for name, flag in flags.items() if flag
        }
        return replace(self, **given)

    def with_project(self, **values: str) -> Self:
        """Take the project file's value for each setting that no flag or variable gave."""
        taken = {name: value for name, value in values.items() if value and not getattr(self, name)}
        return replace(self, **taken, from_project=frozenset(taken))

    def __repr__(self) -> str:
        # Several of them are secrets.
        return "Settings(...)"
