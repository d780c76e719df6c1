"""Checking a log, stored or exported, against what is known of its past."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from shipseal.errors import InputError, RefusedError
from shipseal.files.inputs import read_file
from shipseal.files.keys import read_trust_file
from shipseal.limits import LIMITS
from shipseal.messages.api import LogCheck, LogCheckRequest, LogPage
from shipseal.readers.document import Document
from shipseal.seal.container import MAGIC, PROOF, Container
from shipseal.tlog.checkpoint import Checkpoint, open_checkpoint, read_checkpoint
from shipseal.tlog.history import verify_export, verify_history
from shipseal.trust.trustfile import Trust
from shipseal.workflows.session import Session, Target, run


class _Holder(Struct):
    checkpoint: str


async def whole_log(session: Session) -> tuple[list[bytes], str]:
    """Fetch the log's entries, and the checkpoint that signs just those."""
    page = first = await session.api.get("log", LogPage)
    entries = list(first.entries)
    while page.entries and len(entries) < first.size:
        page = await session.api.get("log", LogPage, start=len(entries))
        entries += page.entries[: first.size - len(entries)]
    return entries, first.checkpoint


async def check_records(session: Session, since: Sequence[str] = ()) -> LogCheck:
    """Have the reviewer check its whole log, and the records that this caller may audit."""
    return await session.api.post("log/check", LogCheckRequest(since=tuple(since)), LogCheck)


async def verify_stored(session: Session, earlier: Sequence[Path]) -> tuple[Checkpoint, LogCheck]:
    """Check the stored log and records. Whoever may read the whole log also checks it here."""
    notes = [_checkpoint_in(path) for path in earlier]
    given = session.target.trust_file()
    own = [given.checkpoint] if given and given.checkpoint else []
    checked = await check_records(session, notes + own)
    # Before the log, since a trust file's own checkpoint must not be the newer one.
    trust = await (session.with_successors(given) if given else session.trust())
    if checked.tenant:
        return open_checkpoint(checked.checkpoint, trust), checked
    return verify_history(*await whole_log(session), trust, notes), checked


def verify_file(target: Target, export: Path, earlier: Sequence[Path]) -> Checkpoint:
    """Verify an exported log against the trust file, and that it extends `earlier` checkpoints."""
    trust = target.trust_file()
    if trust is None:
        raise InputError("an export is checked against a trust file", remedy="Give --trust.")
    text = Document(str(export), read_file(export, limit=LIMITS.seal_bytes)).text
    lines = (line.encode() for line in text.split("\n"))
    return verify_export(lines, trust, [_checkpoint_in(path) for path in earlier])


def trust_to_replace(target: Target, path: Path | None) -> Trust:
    """Fetch the reviewer's trust file. Raises ServiceError if the one at `path` knows more."""
    known = None
    with suppress(InputError):
        known = read_trust_file(path) if path and path.is_file() else None
    return run(target, lambda session: session.current_trust(known, path))


def _checkpoint_in(path: Path) -> str:
    """A checkpoint is signed itself, so nothing else about its carrier needs to hold."""
    data = read_file(path, limit=LIMITS.seal_bytes)
    try:
        if data.startswith(MAGIC):
            data = Container(data).read(PROOF, limit=LIMITS.attestation_bytes)
        text = Document(str(path), data).text
        if text.startswith("{"):
            is_export = text.startswith('{"checkpoint":')
            document = text.partition("\n")[0] if is_export else text
            text = msgspec.json.decode(document, type=_Holder).checkpoint
        if read_checkpoint(text):
            return text
    except (InputError, RefusedError, ValueError, RecursionError):
        pass
    raise InputError("it holds no checkpoint", source=str(path))
