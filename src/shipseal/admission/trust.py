"""Whom the webhook trusts now: its trust file, less all that a reviewer has withdrawn."""

import time
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec.structs import replace

from shipseal.canonical import sha256
from shipseal.client import credentials
from shipseal.client.api import HttpApi
from shipseal.client.connection import open_connection
from shipseal.client.gate import check_same_gate
from shipseal.errors import DeniedError, InputError, ServiceError, ShipsealError
from shipseal.files.atomic import write_atomically
from shipseal.files.home import Home
from shipseal.files.keys import read_trust_file
from shipseal.limits import LIMITS
from shipseal.seal.attestation import Attestation, VerifiedAttestation, verify_attestation
from shipseal.telemetry import logs
from shipseal.trust.trustfile import Trust

#: After this long with no answer from the reviewer, each admission carries a warning.
_STALE_SECONDS = 60
#: The faults that show a wrong setting, and would never pass.
_MISTAKES = ("wrong_gate", "insecure_address", "unexpected_reply")


class CurrentTrust:
    """A trust file that is read again when it changes, and a reviewer's revocations.

    What a reviewer has revoked is kept in the home, so that a restart during its outage does not
    let a revoked release back in.
    """

    def __init__(self, path: Path, environment: str, reviewer: str, home: Home) -> None:
        self.environment = environment
        self._path, self._reviewer, self._home = path, reviewer, home
        self._file = read_trust_file(path)
        self._withdrawn = self._remembered()
        self._answered: float | None = None
        #: Changes with the keys or the revocations, so that an earlier verification is done again.
        self.generation = 0

    def verify(self, attestation: Attestation) -> VerifiedAttestation:
        """Verify a seal of any release for this environment. Raises RefusedError."""
        wanted = {"service": None, "version": None, "environment": self.environment}
        if self._withdrawn:
            verify_attestation(attestation, _with_all_of(self._withdrawn, self._file), **wanted)
        return verify_attestation(attestation, self._file, **wanted)

    @property
    def is_informed(self) -> bool:
        """Tell whether it has ever had its reviewer's revocations, or has no reviewer."""
        return not self._reviewer or self._withdrawn is not None

    @property
    def warning(self) -> str:
        """Say so if the reviewer has been silent for too long, or else give the empty text."""
        if not self._reviewer or (self._answered and time.time() - self._answered < _STALE_SECONDS):
            return ""
        since = "its start"
        if self._answered:
            since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(self._answered))
        return f"shipseal has not reached its reviewer since {since}, so it may miss a revocation"

    async def start(self) -> None:
        """Ask the reviewer once. One that is down is no reason not to start, but a wrong one is."""
        try:
            await self._ask_reviewer()
        except ServiceError as error:
            if isinstance(error, DeniedError) or error.code in _MISTAKES:
                raise
            logs.log("admission", "reviewer not reached", code=error.code)

    async def refresh(self) -> None:
        """Read the trust file and ask the reviewer again. After a fault, what was known stays."""
        for step in (self._read_file, self._ask_reviewer):
            try:
                await step()
            except ShipsealError as error:
                logs.log("admission", "trust not refreshed", code=error.code)

    async def _read_file(self) -> None:
        found = await to_thread.run_sync(read_trust_file, self._path)
        if found != self._file:
            is_same_gate = _gate_of(found) == _gate_of(self._file)
            self._file = found
            self._withdrawn = self._withdrawn if is_same_gate else self._remembered()
            self.generation += 1
            logs.log("admission", "trust file read again")

    async def _ask_reviewer(self) -> None:
        if not self._reviewer:
            return
        found, credential = None, credentials.choose(self._home)
        with anyio.move_on_after(LIMITS.connect_seconds):
            async with open_connection(
                "reviewer", self._reviewer, credential, settings=self._home.settings
            ) as connection:
                found = await HttpApi(connection).get("trust", Trust)
        if found is None:
            raise ServiceError(f"the reviewer at {self._reviewer} did not answer in time")
        check_same_gate(self._reviewer, found, self._file)
        # A reviewer that was restored from a backup may have forgotten a revocation.
        found = _with_all_of(replace(found, checkpoint=""), self._withdrawn or found)
        self._answered = time.time()
        if found != self._withdrawn:
            self._withdrawn = found
            self.generation += 1
            logs.log("admission", "trust changed", revocations=len(found.revocations))
            try:
                await to_thread.run_sync(write_atomically, self._memory, found.to_json())
            except InputError:
                logs.log("admission", "revocations not saved, since the home cannot be written")

    @property
    def _memory(self) -> Path:
        name = sha256(repr(_gate_of(self._file)).encode())[:16]
        return self._home.path / "admission" / f"{name}.json"

    def _remembered(self) -> Trust | None:
        return read_trust_file(self._memory) if self._reviewer and self._memory.exists() else None


def _gate_of(trust: Trust) -> tuple[str, str]:
    return trust.origin, trust.tenant


def _with_all_of(trust: Trust, other: Trust) -> Trust:
    """Add the keys that only `other` knows, and all that it has revoked."""
    known = {key.id for key in trust.keys}
    keys = (*trust.keys, *(key for key in other.keys if key.revoked or key.id not in known))
    revocations = (*trust.revocations, *other.revocations)
    return replace(
        trust, keys=tuple(dict.fromkeys(keys)), revocations=tuple(dict.fromkeys(revocations))
    )
