"""Keeps a secret that was typed in the wrong place out of the error that follows.

An error ends up in a CI job's log, and often quotes the argument that it is about.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence

from shipseal.redaction import REDACTED, redact, without_private_keys

#: A signer's PIN, Vault's tokens and a webhook's path, which `redact` does not know. In each, the
#: group is kept.
_SECRETS = (
    r"(?i)((?<![a-z])pin(?:-value)?=)[^&;]+",
    r"\b(hv[sbr]\.)[\w-]{20,}",
    # A folder of that name has no long id after it, and an image has a colon.
    r"(\w\.\w+(?::[0-9]+)?/(?:api/)?(?:web)?hook\w*/)(?=\S*\w{12})[^\s:]++(?!:)",
)
#: The letter after a backslash is an escape, as in a quoted line break.
_WORD = re.compile(r"(?<!\\)[^\W_]+")
_HARMLESS = re.compile(
    r"[A-Z]?[a-z_-]{0,24}"  # a command or a choice
    r"|--[A-Za-z][a-z0-9_-]{0,30}|-[A-Z]"  # an option
    r"|-?[0-9]{1,3}[a-z]{0,2}"  # a small number, or a duration
    r"|(?:[a-z][a-z0-9._-]*@)?[v-]?[0-9]+(?:\.[0-9]+)+(?:[+-][a-z0-9.]+)?"  # a version or a release
    r"|[\w./*-]+\.[a-z]{1,5}|[a-z0-9_./-]*/"  # a file or a folder
)
_PEM_WORDS = ("begin", "end", "private", "key")
_SHORTEST_PIECE = 4


def without_secrets(text: str, args: Sequence[str]) -> str:
    """Redact from a message each PIN, password, token and key that the arguments hold.

    It goes word by word, since a message may quote an argument in part, in lower case, or as a
    tidied path. Any private key goes too, since a variable may hold one in place of its path.
    """
    secret = Counter[str]()
    for arg in args:
        cleaned = arg
        for pattern in _SECRETS:
            cleaned = re.sub(pattern, rf"\1{REDACTED}", cleaned)
        # There, `token=` is a label, which the signer's own errors need to name.
        if "pkcs11:" not in arg.lower():
            cleaned = redact(cleaned)
        secret += Counter(_WORD.findall(arg.lower())) - Counter(_WORD.findall(cleaned.lower()))
    for word in _PEM_WORDS:
        del secret[word]
    joined = " ".join(secret)

    def shown(found: re.Match[str]) -> str:
        word = found[0].lower()
        is_piece = len(word) >= _SHORTEST_PIECE and word in joined
        return REDACTED if word in secret or is_piece else found[0]

    return _WORD.sub(shown, without_private_keys(text))


def without_arguments(text: str, args: Sequence[str]) -> str:
    """Name each argument that a usage error quotes by its position, unless it is harmless.

    What could not be parsed may be anything, such as a bare PIN. A path that exists is no secret.
    """
    positions: dict[str, int] = {}
    for position, arg in enumerate(args, 1):
        for part in (arg, *arg.split("=", 1)) if arg.startswith("-") else (arg,):
            if not (_HARMLESS.fullmatch(part) or os.path.lexists(part)):
                positions.setdefault(repr(part), position)
                positions.setdefault(part, position)
    if not positions:
        return text
    spellings = "|".join(map(re.escape, sorted(positions, key=len, reverse=True)))
    quoted = re.compile(rf"(?<![^\s(])(?:{spellings})(?![^\s).:])")
    return quoted.sub(lambda found: f"<argument {positions[found[0]]}>", text)
