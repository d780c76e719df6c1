"""Checking a whole log against its checkpoints, from the store or from an export."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from shipseal.canonical import canonical, decode, decode_exactly
from shipseal.errors import RefusedError
from shipseal.model.records import LogEntry
from shipseal.tlog.checkpoint import Checkpoint, open_checkpoint
from shipseal.tlog.merkle import Frontier, leaf_hash
from shipseal.trust.trustfile import Trust


class _Header(Struct, frozen=True, forbid_unknown_fields=True):
    checkpoint: str


def verify_history(
    entries: Iterable[bytes], checkpoint: str, trust: Trust, earlier: Sequence[str] = ()
) -> Checkpoint:
    """Verify that the entries are just those that `checkpoint` signs, and extend earlier ones."""
    head = open_checkpoint(checkpoint, trust)
    notes = (*earlier, trust.checkpoint) if trust.checkpoint else earlier
    past = [open_checkpoint(note, trust) for note in notes]
    size, roots = _roots(entries, {point.size for point in (head, *past)})
    if size < head.size:
        raise RefusedError(
            f"entries were dropped from the end: the log has {size}, "
            f"and its checkpoint signs {head.size}",
            code="log_altered",
        )
    if size > head.size:
        raise RefusedError(
            f"entry {head.size} was added: the checkpoint signs {head.size} entries",
            code="log_altered",
        )
    if (longest := max(point.size for point in (head, *past))) > size:
        raise RefusedError(
            f"the history was shortened: it has {size} entries, and another checkpoint signs "
            f"{longest}",
            remedy="If that checkpoint or trust file is newer than this export, export it again.",
            code="log_shortened",
        )
    if wrong := [point.size for point in (head, *past) if roots[point.size] != point.root]:
        # Whoever rewrites a history signs it anew, and so has a head that matches.
        harm = "the history was rewritten" if roots[size] == head.root else "an entry was edited"
        end = min(wrong)
        start = max((point.size for point in past if point.size < end), default=0)
        place = f"at entry {start}" if end - start <= 1 else f"among entries {start} to {end - 1}"
        raise RefusedError(
            f"{harm} {place}: the checkpoint of {end} entries does not match",
            remedy="Ask the gate's operator whether an older backup was restored in between. If "
            "so, check with a trust file from the same side of that restore. If not, rely on "
            "neither history.",
            code="log_altered",
        )
    return head


def export_lines(entries: Iterable[bytes], checkpoint: str) -> Iterator[bytes]:
    """Yield an export's lines with their endings: the checkpoint, then one entry a line."""
    yield canonical(_Header(checkpoint)) + b"\n"
    for entry in entries:
        yield entry + b"\n"


def verify_export(lines: Iterable[bytes], trust: Trust, earlier: Sequence[str] = ()) -> Checkpoint:
    """Verify an exported log as `verify_history` does. Raises RefusedError."""
    filled = filter(None, (line.strip() for line in lines))
    first = next(filled, b"").removeprefix("\N{BYTE ORDER MARK}".encode())
    header = decode(first, _Header, "the checkpoint on the export's first line")
    return verify_history(filled, header.checkpoint, trust, earlier)


def _roots(entries: Iterable[bytes], sizes: set[int]) -> tuple[int, dict[int, bytes]]:
    """The number of entries, and the root at each of those sizes."""
    tree = Frontier()
    roots = {0: tree.root}
    stream = iter(entries)
    for entry in stream:
        position = tree.size
        index = decode_exactly(entry, LogEntry, f"entry {position}", code="log_altered").index
        if index < position:
            raise RefusedError(
                f"entry {position} was edited, or is entry {index} repeated", code="log_altered"
            )
        if index > position:
            later = (
                decode(other, LogEntry, "a later entry", code="log_altered").index
                for other in stream
            )
            harm = "reordered" if position in later else "dropped"
            raise RefusedError(
                f"entry {position} was {harm}: entry {index} is in its place", code="log_altered"
            )
        tree.add(leaf_hash(entry))
        if tree.size in sizes:
            roots[tree.size] = tree.root
    return tree.size, roots
