import pytest

from shipseal.errors import InputError, RefusedError
from shipseal.tlog.checkpoint import open_checkpoint, sign_checkpoint
from shipseal.tlog.history import export_lines, verify_export, verify_history
from shipseal.trust.keys import SigningKey
from tests.support.codes import raises_code
from tests.support.sealing import Sealer, trusted


def logged(events, key=None):
    sealer = Sealer(key)
    for event in events:
        sealer.log(event)
    return sealer


def edited(entries, index):
    return [*entries[:index], entries[index].replace(b'"ci"', b'"cd"'), *entries[index + 1 :]]


@pytest.mark.parametrize("events", ["", "a", "abcdefg"])
def test_an_untouched_log_and_its_export_verify(events):
    log = logged(events)
    head = verify_history(iter(log.entries), log.checkpoint(), log.trust())
    assert head.size == len(events)
    text = b"".join(export_lines(log.entries, log.checkpoint()))
    resaved = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n"
    for saved in (text, resaved):
        assert verify_export(saved.splitlines(keepends=True), log.trust()) == head


@pytest.mark.parametrize(
    ("harm", "code", "named"),
    [
        (lambda e: edited(e, 2), "log_altered", "edited.* 0 to 4"),
        (lambda e: e[:2] + e[3:], "log_altered", "entry 2 .*dropped"),
        (lambda e: e[:-1], "log_altered", "dropped.* 4, .* 5"),
        (lambda e: [], "log_altered", "dropped.* 0, .* 5"),
        (lambda e: [e[0], e[3], e[2], e[1], e[4]], "log_altered", "entry 1 .*reordered"),
        (lambda e: [*e[:2], *e[1:]], "log_altered", "entry 1 repeated"),
        (lambda e: [*e, e[4].replace(b":4,", b":5,")], "log_altered", "entry 5 .*added"),
        (lambda e: [e[0], b"{", *e[2:]], "log_altered", "entry 1 .*read"),
        (
            lambda e: [e[0], e[1].replace(b":", b": ", 1), *e[2:]],
            "log_altered",
            "entry 1 .*canonical",
        ),
    ],
)
def test_harm_to_the_entries_is_named(harm, code, named):
    log = logged("abcde")
    with raises_code(code, RefusedError, named):
        verify_export(export_lines(harm(log.entries), log.checkpoint()), log.trust())


def test_earlier_checkpoints_narrow_an_edit_down():
    log, notes = Sealer(), []
    for _ in range(5):
        log.log()
        notes.append(log.checkpoint())
    assert verify_history(log.entries, notes[-1], log.trust(), notes).size == 5
    with raises_code("log_altered", RefusedError, match="edited at entry 2"):
        verify_history(edited(log.entries, 2), notes[-1], log.trust(), notes)


@pytest.mark.parametrize(
    ("events", "code", "named"),
    [("aXcde", "log_altered", "rewritten"), ("ab", "log_shortened", "2 entries")],
)
def test_the_keys_owner_cannot_replace_a_history_that_was_seen(events, code, named):
    seen = logged("abc")
    forged = logged(events, seen.key)
    verify_history(forged.entries, forged.checkpoint(), seen.trust())
    with raises_code(code, RefusedError, named) as refusal:
        verify_history(forged.entries, forged.checkpoint(), seen.trust(), [seen.checkpoint()])
    assert refusal.value.remedy
    export = export_lines(forged.entries, forged.checkpoint())
    with raises_code(code, RefusedError, named):
        verify_export(export, seen.trust(), [seen.checkpoint()])
    with raises_code(code, RefusedError, named):
        verify_history(
            forged.entries, forged.checkpoint(), seen.trust(checkpoint=seen.checkpoint())
        )


def test_an_export_needs_its_checkpoint():
    log = logged("ab")
    for lines in ([], log.entries):
        with raises_code("refused", RefusedError, "first line"):
            verify_export(lines, log.trust())


def test_a_checkpoint_opens_under_its_own_log_and_key_alone():
    log = logged("abc")
    note = log.checkpoint()
    for text, trust, named in [
        (note.replace("\n3\n", "\n4\n"), log.trust(), "changed"),
        (note.replace("\n3\n", "\n03\n"), log.trust(), "signed note"),
        (note.split("\n\n")[0] + "\n\n", log.trust(), "signed note"),
        (note, log.trust(origin="other.example.org"), "other.example.org"),
        (note, log.trust(keys=()), "no key"),
        (note, Sealer().trust(), "no key"),
        (note, log.trust(keys=(trusted(log.key, "card"),)), "no key"),
        (note, log.trust(keys=(trusted(log.key, revoked=True),)), "revoked"),
    ]:
        code = "key_revoked" if named == "revoked" else "bad_checkpoint"
        with raises_code(code, RefusedError, named):
            open_checkpoint(text, trust)


def test_one_good_signature_does_not_make_up_for_a_bad_one():
    log = logged("abc")
    of_another_text = logged("ab", log.key).checkpoint().split("\n\n")[1]
    with raises_code("bad_checkpoint", RefusedError, "changed"):
        open_checkpoint(log.checkpoint() + of_another_text, log.trust())


def test_a_witness_may_add_its_signature():
    log = logged("abc")
    witness = sign_checkpoint("witness.example.org", 3, b"x" * 32, SigningKey.generate())
    assert open_checkpoint(log.checkpoint() + witness.split("\n\n")[1], log.trust()).size == 3


@pytest.mark.parametrize("origin", ["", "a b", "a+b", "a\nb"])
def test_an_origin_must_fit_a_note(origin):
    with pytest.raises(InputError):
        sign_checkpoint(origin, 0, b"x" * 32, SigningKey.generate())
