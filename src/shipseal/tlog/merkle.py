"""The Merkle tree of RFC 6962, over any store of its perfect subtrees.

A perfect subtree never changes once it is complete, so a store only ever adds nodes. Every
function here makes one look-up, of O(log n) nodes.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence

from shipseal.errors import RefusedError

#: (level, index): the subtree over the leaves from `index << level`, `1 << level` of them.
Node = tuple[int, int]
Nodes = Callable[[Sequence[Node]], Mapping[Node, bytes]]
_Span = tuple[int, int]

EMPTY_ROOT = hashlib.sha256().digest()


def leaf_hash(data: bytes) -> bytes:
    """Hash an entry as a leaf."""
    return hashlib.sha256(b"\x00" + data).digest()


def appended(size: int, leaf_hash: bytes, nodes: Nodes) -> dict[Node, bytes]:
    """Give the nodes to store when a tree of `size` leaves gains one."""
    completed_levels = (size ^ (size + 1)).bit_length() - 1
    siblings = [(level, (size >> level) - 1) for level in range(completed_levels)]
    known = _fetch(siblings, nodes)
    new = {(0, size): leaf_hash}
    for level, index in siblings:
        new[level + 1, index >> 1] = _parent(known[level, index], new[level, index + 1])
    return new


def subtrees(start: int, end: int) -> list[Node]:
    """List the largest perfect subtrees that hold just the leaves from `start` up to `end`."""
    found = []
    while start < end:
        level = (end - start).bit_length() - 1
        if start:
            # A subtree starts at a multiple of its own size.
            level = min(level, (start & -start).bit_length() - 1)
        found.append((level, start >> level))
        start += 1 << level
    return found


def peaks(size: int, nodes: Nodes) -> Mapping[Node, bytes]:
    """Fetch the nodes that are enough to add leaves to a tree, and to prove the added ones."""
    return _fetch(subtrees(0, size), nodes)


def root(size: int, nodes: Nodes) -> bytes:
    """Compute the root hash of the first `size` leaves."""
    return _hashes([(0, size)], nodes)[0] if size else EMPTY_ROOT


def inclusion_proof(index: int, size: int, nodes: Nodes) -> list[bytes]:
    """Give the hashes that lead from one leaf to the root of `size` leaves."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} leaves has no leaf {index}")
    return _hashes(_audit_path(index, size), nodes)


def consistency_proof(old: int, new: int, nodes: Nodes) -> list[bytes]:
    """Give the hashes that show the tree of `new` leaves to begin with that of `old`."""
    if not 0 < old <= new:
        raise ValueError(f"no proof leads from {old} leaves to {new}")
    shared, path = _consistency_path(old, new)
    return _hashes(path if shared == (0, old) else [shared, *path], nodes)


def verify_inclusion(
    index: int, size: int, leaf_hash: bytes, proof: Sequence[bytes], root: bytes
) -> None:
    """Raises RefusedError unless the proof puts the leaf at `index` under that root."""
    refusal = RefusedError(
        f"the proof does not put entry {index} in the log of {size} entries", code="bad_proof"
    )
    if not 0 <= index < size or not _are_hashes(leaf_hash, *proof):
        raise refusal
    path = _audit_path(index, size)
    if len(path) != len(proof):
        raise refusal
    top = leaf_hash
    for (start, _), sibling in zip(path, proof, strict=True):
        top = _parent(sibling, top) if start < index else _parent(top, sibling)
    if top != root:
        raise refusal


def verify_consistency(
    old: int, new: int, old_root: bytes, new_root: bytes, proof: Sequence[bytes]
) -> None:
    """Raises RefusedError unless the proof shows that the new tree begins with the old one."""
    refusal = RefusedError(
        f"the log of {new} entries does not continue the one of {old}", code="bad_proof"
    )
    if not 0 < old <= new or not _are_hashes(*proof):
        raise refusal
    shared, path = _consistency_path(old, new)
    hashes = [old_root, *proof] if shared == (0, old) else proof
    if len(hashes) != 1 + len(path):
        raise refusal
    before = after = hashes[0]
    for (start, _), sibling in zip(path, hashes[1:], strict=True):
        if start < old:
            before, after = _parent(sibling, before), _parent(sibling, after)
        else:
            after = _parent(after, sibling)
    if (before, after) != (old_root, new_root):
        raise refusal


class Frontier:
    """The root of a stream of leaves, in memory that grows with the logarithm of their number."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []

    def add(self, top: bytes, level: int = 0) -> None:
        """Take the hash of the next leaf, or of the next perfect subtree of this level."""
        self.size += 1 << level
        for _ in range((self.size & -self.size).bit_length() - 1 - level):
            top = _parent(self._peaks.pop(), top)
        self._peaks.append(top)

    @property
    def root(self) -> bytes:
        """Compute the root of the leaves so far."""
        return _joined(self._peaks) if self._peaks else EMPTY_ROOT


def _parent(left: bytes, right: bytes) -> bytes:
    return hashlib.sha256(b"\x01" + left + right).digest()


def _are_hashes(*values: bytes) -> bool:
    return all(len(value) == len(EMPTY_ROOT) for value in values)


def _halves(span: _Span, leaf: int) -> tuple[_Span, _Span]:
    """The child that holds the leaf, and its sibling. The left child is always perfect."""
    start, end = span
    middle = start + (1 << ((end - start - 1).bit_length() - 1))
    left, right = (start, middle), (middle, end)
    return (left, right) if leaf < middle else (right, left)


def _audit_path(index: int, size: int) -> list[_Span]:
    span, siblings = (0, size), []
    while span != (index, index + 1):
        span, sibling = _halves(span, index)
        siblings.append(sibling)
    return siblings[::-1]


def _consistency_path(old: int, new: int) -> tuple[_Span, list[_Span]]:
    """The largest subtree of the new tree that ends where the old one did, and its path up."""
    span, siblings = (0, new), []
    while span[1] != old:
        span, sibling = _halves(span, old - 1)
        siblings.append(sibling)
    return span, siblings[::-1]


def _joined(peaks: Sequence[bytes]) -> bytes:
    top = peaks[-1]
    for left in reversed(peaks[:-1]):
        top = _parent(left, top)
    return top


def _hashes(spans: Sequence[_Span], nodes: Nodes) -> list[bytes]:
    groups = [subtrees(*span) for span in spans]
    known = _fetch([node for group in groups for node in group], nodes)
    return [_joined([known[node] for node in group]) for group in groups]


def _fetch(wanted: Sequence[Node], nodes: Nodes) -> Mapping[Node, bytes]:
    known = nodes(wanted) if wanted else {}
    for level, index in wanted:
        if (level, index) not in known:
            raise RefusedError(
                f"the log's tree has lost node {index} of level {level}", code="store_damaged"
            )
    return known
