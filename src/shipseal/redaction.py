"""Keeps the secrets that reports quote out of verdicts, seals and logs.

Every pattern is linear: it starts at a literal, and what follows is bounded, or is consumed by
the match, or cannot hold the start of another attempt.
"""

import re
from collections.abc import Container, Mapping
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from shipseal.canonical import sha256
from shipseal.limits import LIMITS

REDACTED = "[redacted]"
#: A token starts this near to its hint, and shows its shape within this far.
_NEAR, _FAR = 40, 1024
_S = TypeVar("_S", bound=Struct)


class _Secret(NamedTuple):
    #: Lower-case text, one of which is in every match. Looking for it is far cheaper than matching.
    hints: tuple[str, ...]
    #: Its first group is kept, and the rest of the match is the secret.
    pattern: str
    #: It goes by the word before the secret, so it also matches ordinary sentences.
    by_word: bool = False


def _token(hints: str, shape: str) -> _Secret:
    return _Secret(tuple(hints.split()), rf"(?<![A-Za-z0-9])(){shape}")


_VALUE = r"""(?:"[^"\n]++"?|'[^'\n]++'?|[^\s"'&]++)"""
_KEYS = "password passwd passphrase secret apikey api_key api-key _key _auth accountkey"
_KEY = (
    r"(?:password|passwd|passphrase|secret|api[_-]?key|(?:access|secret|private)_key|_auth"
    r"|accountkey)"
)
_COLON, _AT = "(?::|%3A|%253A)", "(?:@|%40|%2540)"
_IN_USER = rf"(?:(?!\2|{_AT})[^\s/])"
_PRIVATE_KEY = (
    r"(?s)()-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----.*?(?:-----END [A-Z ]+-----|\Z)"
)
_SECRETS = (
    _Secret(("private key",), _PRIVATE_KEY),
    _Secret(("://",), r"(://)(?:[^\s/:]*+:[^\s/]*|[^\s/:@]{20,}+)(?=@)"),
    # The same, percent-encoded once or twice, as a purl has it. The slashes show which was done.
    _Secret(
        ("%2f%2f", "%252f%252f"),
        rf"(?i)({_COLON}(%2F|%252F)\2)(?={_IN_USER}*?{_COLON}|{_IN_USER}{{20}})"
        rf"(?:(?!\2)[^\s/])*(?={_AT})",
    ),
    _token("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"(?:gh[pousr]|github_pat)_\w{20,}"),
    _token("glpat- glrt- gldt- glcbt- glptt-", r"gl(?:pat|rt|dt|cbt|ptt)-[\w.-]{20,}"),
    _token("akia asia", r"A[KS]IA[A-Z0-9]{16,}"),
    _token("xox", r"xox[abeprs]-[\w-]{10,}"),
    _token("hooks.slack.com", r"hooks\.slack\.com/[\w/]{20,}"),
    _token("sk-", r"sk-(?:(?:proj|ant|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    _token("k_live_ k_test_", r"[rs]k_(?:live|test)_[A-Za-z0-9]{16,}"),
    _token("aiza", r"AIza[\w-]{35,}"),
    _token("npm_ hf_", r"(?:npm|hf)_[A-Za-z0-9]{30,}"),
    _token("pypi-age", r"pypi-AgE[\w-]{30,}"),
    _Secret(("eyj",), r"(?<![\w-])()eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w.-]*+"),
    _Secret(
        ("authorization",),
        r"""(?i)(authorization["']?[:=] ?["']?(?:bearer|basic|token) )[^\s"']++""",
        by_word=True,
    ),
    _Secret(("bearer ",), r"(?i)(bearer )[\w.~+/=-]{20,}"),
    # A bare colon is left alone: `org.example.secret:core` is a package, `secret::load` a test.
    _Secret(
        tuple(_KEYS.split()),
        rf"""(?i)({_KEY}(?:["']? {{0,3}}=(?!=) {{0,3}}|["']: {{0,3}}|: {{1,3}})){_VALUE}""",
        by_word=True,
    ),
    # Parsers speak of tokens too ("Unexpected token: ')'"), so after a colon only long ones count.
    _Secret(
        ("token", "sig=", "signature="),
        r"""(?i)(token["']? {0,3}=(?!=) {0,3}|[?&-]sig(?:nature)?="""
        rf"""|token(?:["']: {{0,3}}|: {{1,3}})(?=["']?[\w.+/=-]{{12}})){_VALUE}""",
        by_word=True,
    ),
)
#: The pattern of each token, by its hints. Addresses are left out: in a whole file, only the
#: file's syntax tells where they end.
TOKEN_HINTS = {
    hint: secret.pattern
    for secret in _SECRETS
    if not secret.by_word and secret.hints[0] not in ("://", "%2f%2f")
    for hint in secret.hints
}


def redact(text: str) -> str:
    """Remove tokens, private keys, passwords and the credentials in URLs from text."""
    lowered = text.lower()
    for hints, pattern, _ in _SECRETS:
        if any(hint in lowered for hint in hints):
            text = re.sub(pattern, rf"\1{REDACTED}", text)
    return text


def without_private_keys(text: str) -> str:
    """Remove each private key in PEM from text, and nothing else."""
    return re.sub(_PRIVATE_KEY, REDACTED, text)


def holds_credential(text: str) -> bool:
    """Tell whether the text holds a token, a private key or a URL's password, by shape alone."""
    return any(re.search(each.pattern, text) for each in _SECRETS if not each.by_word)


def holds_token(text: str, hints: Container[str] = TOKEN_HINTS) -> bool:
    """Tell whether a text of any size holds a token or a private key, by shape alone.

    A caller that knows which of `TOKEN_HINTS` the text may hold passes those as `hints`.
    """
    wanted = {hint: pattern for hint, pattern in TOKEN_HINTS.items() if hint in hints}
    lowered = text.lower() if wanted else ""
    for hint, pattern in wanted.items():
        at = lowered.find(hint)
        while at >= 0:
            if re.compile(pattern).search(text, max(at - _NEAR, 0), at + _FAR):
                return True
            at = lowered.find(hint, at + _NEAR)
    return False


def redact_and_cap(text: str) -> str:
    """Redacted text within the length limit, which a second call leaves as it is."""
    # Taking one secret out, or cutting the text, can leave the shape of another.
    for _ in range(8):
        cleaned = redact(text)
        if len(cleaned) > LIMITS.text_length:
            # The digest keeps apart two long names that begin alike.
            mark = sha256(cleaned.encode(errors="replace"))[:12]
            cleaned = f"{cleaned[: LIMITS.text_length - 100]}… ({mark})"
        if cleaned == text:
            return text
        text = cleaned
    return REDACTED


def redact_all(record: _S) -> _S:
    """Redact and cap every string in a record whose sequences are sorted, and keep them sorted."""
    texts = _texts(record)
    lowered = [text.lower() for text in texts]
    everything = "\n".join(lowered)
    suspects = {text for text in texts if len(text) > LIMITS.text_length}
    for hint in (hint for secret in _SECRETS for hint in secret.hints if hint in everything):
        suspects.update(text for text, low in zip(texts, lowered, strict=True) if hint in low)
    changes = {text: clean for text in suspects if (clean := redact_and_cap(text)) != text}
    return _replace(record, changes) if changes else record


def _texts(record: Struct) -> list[str]:
    texts = set()
    pending: list[object] = [record]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            texts.add(value)
        elif isinstance(value, tuple):
            pending += value
        elif isinstance(value, Struct):
            pending += astuple(value)
    return list(texts)


def _replace(value: Any, changes: Mapping[str, str]) -> Any:
    if isinstance(value, str):
        return changes.get(value, value)
    if isinstance(value, tuple):
        return tuple(sorted([_replace(item, changes) for item in value]))
    if isinstance(value, Struct):
        return type(value)(*[_replace(field, changes) for field in astuple(value)])
    return value
