import hashlib

import pytest

from shipseal.errors import RefusedError
from shipseal.tlog import merkle
from tests.support.codes import raises_code

LEAVES = [b"%d" % number for number in range(35)]
WRONG = b"x" * 32


def plain_root(leaves):
    """The recursive definition in RFC 6962, section 2.1."""
    if len(leaves) < 2:
        return hashlib.sha256(b"\0" + leaves[0] if leaves else b"").digest()
    split = max(1 << power for power in range(8) if 1 << power < len(leaves))
    return hashlib.sha256(b"\1" + plain_root(leaves[:split]) + plain_root(leaves[split:])).digest()


ROOTS = [plain_root(LEAVES[:size]) for size in range(len(LEAVES) + 1)]
PAIRS = [(low, high) for high in range(1, len(ROOTS)) for low in range(high)]


@pytest.fixture(scope="module")
def nodes():
    stored = {}

    def look_up(wanted):
        return {node: stored[node] for node in wanted}

    for size, leaf in enumerate(LEAVES):
        new = merkle.appended(size, merkle.leaf_hash(leaf), look_up)
        assert not new.keys() & stored.keys()
        stored |= new
    return look_up


def spoiled(proof):
    yield [*proof, WRONG]
    for step in range(len(proof)):
        yield [*proof[:step], WRONG, *proof[step + 1 :]]
        yield [*proof[:step], *proof[step + 1 :]]


def test_stored_and_streamed_roots_equal_the_definition(nodes):
    frontier = merkle.Frontier()
    for size, leaf in enumerate(LEAVES):
        assert merkle.root(size, nodes) == frontier.root == ROOTS[size]
        frontier.add(merkle.leaf_hash(leaf))


def test_only_the_right_inclusion_proof_verifies(nodes):
    for index, size in PAIRS:
        leaf, proof = merkle.leaf_hash(LEAVES[index]), merkle.inclusion_proof(index, size, nodes)
        merkle.verify_inclusion(index, size, leaf, proof, ROOTS[size])
        wrong = [(index, leaf, bad) for bad in spoiled(proof)]
        for place, value, steps in [*wrong, (index + 1, leaf, proof), (index, WRONG, proof)]:
            with pytest.raises(RefusedError):
                merkle.verify_inclusion(place, size, value, steps, ROOTS[size])


def test_only_the_right_consistency_proof_verifies(nodes):
    for last, new in PAIRS:
        old = last + 1
        proof = merkle.consistency_proof(old, new, nodes)
        merkle.verify_consistency(old, new, ROOTS[old], ROOTS[new], proof)
        wrong = [(ROOTS[old], ROOTS[new], bad) for bad in spoiled(proof)]
        for rest in [*wrong, (WRONG, ROOTS[new], proof), (ROOTS[old], WRONG, proof)]:
            with pytest.raises(RefusedError):
                merkle.verify_consistency(old, new, *rest)


def test_bytes_cannot_move_between_the_hashes_of_a_proof():
    left, right = (merkle.leaf_hash(leaf) for leaf in LEAVES[:2])
    both = left + right
    for leaf, sibling in [(both[:31], both[31:]), (both[:33], both[33:])]:
        with pytest.raises(RefusedError):
            merkle.verify_inclusion(0, 2, leaf, [sibling], ROOTS[2])
        with pytest.raises(RefusedError):
            merkle.verify_consistency(1, 2, leaf, ROOTS[2], [sibling])


@pytest.mark.parametrize(("leaf", "sibling"), [(b"x", WRONG), (WRONG, b"x")])
def test_a_proof_holds_whole_hashes_alone(leaf, sibling):
    root = hashlib.sha256(b"\1" + leaf + sibling).digest()
    with pytest.raises(RefusedError):
        merkle.verify_inclusion(0, 2, leaf, [sibling], root)


@pytest.mark.parametrize(("old", "new"), [(0, 0), (0, 1), (2, 1), (-1, -1)])
def test_no_proof_leads_from_an_empty_log_or_to_a_shorter_one(nodes, old, new):
    with pytest.raises(RefusedError):
        merkle.verify_consistency(old, new, WRONG, WRONG, [])
    with pytest.raises(ValueError, match="no proof leads"):
        merkle.consistency_proof(old, new, nodes)


def test_a_proof_in_a_huge_tree_takes_one_small_look_up():
    asked = []

    def look_up(wanted):
        asked.append(len(wanted))
        return dict.fromkeys(wanted, WRONG)

    merkle.inclusion_proof(12345, 2**40 - 1, look_up)
    assert len(asked) == 1
    assert asked[0] <= 80


def test_a_lost_node_is_a_refusal():
    with raises_code("store_damaged", RefusedError):
        merkle.root(3, lambda wanted: {})
