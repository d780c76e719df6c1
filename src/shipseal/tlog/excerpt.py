"""One inclusion proof for any number of a log's entries.

The proof is the hash of each largest perfect subtree that holds none of the entries, from left to
right. With the entries' own hashes, those give the root. The proof of a whole log is empty.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from shipseal.errors import RefusedError
from shipseal.tlog.checkpoint import Checkpoint
from shipseal.tlog.merkle import EMPTY_ROOT, Frontier, subtrees


def prove_excerpt(leaves: Sequence[bytes], shown: Iterable[int]) -> tuple[bytes, ...]:
    """Prove that the leaves at the `shown` positions are in the tree of all these leaf hashes."""
    proof = []
    for start, level in _hidden_subtrees(shown, len(leaves)):
        subtree = Frontier()
        for leaf in leaves[start : start + (1 << level)]:
            subtree.add(leaf)
        proof.append(subtree.root)
    return tuple(proof)


def verify_excerpt(shown: Mapping[int, bytes], proof: Sequence[bytes], head: Checkpoint) -> None:
    """Raise RefusedError unless the proof puts each leaf hash at its position under the root."""
    refusal = RefusedError(
        f"the {len(shown):,} entries and their proof do not give the root of the log of "
        f"{head.size:,} entries",
        code="bad_proof",
    )
    if not all(0 <= position < head.size for position in shown):
        raise refusal
    hidden = list(_hidden_subtrees(shown, head.size))
    if len(hidden) != len(proof) or any(len(top) != len(EMPTY_ROOT) for top in proof):
        raise refusal
    parts = [(position, 0, leaf) for position, leaf in shown.items()]
    parts += [(start, level, top) for (start, level), top in zip(hidden, proof, strict=True)]
    tree = Frontier()
    for _, level, top in sorted(parts):
        tree.add(top, level)
    if tree.root != head.root:
        raise refusal


def _hidden_subtrees(shown: Iterable[int], size: int) -> Iterator[tuple[int, int]]:
    """Yield the first leaf and the level of each subtree that the proof has a hash for."""
    start = 0
    for end in (*sorted(shown), size):
        yield from ((index << level, level) for level, index in subtrees(start, end))
        start = end + 1
