"""Finding the addresses in a file's text, and removing their credentials in place.

What is removed holds no quote, bracket or line end, so the text around it keeps its syntax.
"""

import re
from collections.abc import Container
from urllib.parse import unquote

from shipseal.packages.url_credentials import without_query_secrets

#: A slash as plain text, a purl, JSON and XML write it.
_SLASHES = (
    *("/", "%2F", "%2f", "%252F", "%252f"),
    *(r"\/", r"\\/", r"\\\/", r"\u002F", r"\u002f", "&#47;", "&#x2F;", "&#x2f;"),
)
#: A purl's `repository_url` may have no scheme.
_QUALIFIER = "_url="
STARTS = (*(slash * 2 for slash in _SLASHES), _QUALIFIER)
_REST = r'(?:[^\x00-\x20"<>\\]++|\\(?![nrt])[^\x00-\x20])*+'
#: Most addresses are a host and a path, with no `@` but that of an npm scope.
_NOT_PLAIN = r'(?![\w.-]++(?:/@?[\w.+~-]*+)*+["<\x00-\x20])'
_ANY_SLASH = "|".join(map(re.escape, _SLASHES))
_ADDRESS = re.compile(rf"(?:{'|'.join(map(re.escape, STARTS))}){_REST}")
_SCHEME = re.compile(r"(?i)(?:https?|ftps?)(?::|%3A|%253A)\Z")
_SCHEME_LENGTH = len("https%253A")
_PLACEHOLDER = re.compile(r"\$\{[\w.:]+\}|\$[A-Z_]+|\*+|")
#: A user name this long is a token, whatever the scheme.
_TOKEN_LENGTH = 20


def _user_info(start: str, slash: str) -> re.Pattern[str]:
    """Match up to the `@` of an address. A comma ends a name, since it may end a table's cell."""
    at, within = "(?:@|%40|%2540)", rf"(?!{slash}|{_QUALIFIER}|\\[nrt])"
    name = rf"""(?:{within}[^\x00-\x20/"<>,;|?#&'()\[\]\\:])"""
    password = rf'(?:{within}[^\x00-\x20/"<>])'
    more = rf"""(?:{within}[^\x00-\x20/"<>,;|?&'])"""
    info = rf"{name}*+:{password}*?{at}(?:{more}*{at})?|{name}*{at}"
    # What a digest follows is an image's name and tag.
    return re.compile(rf"(?P<start>{start})(?P<info>{info})(?!sha256)")


_USER_INFO = (
    _user_info(rf"(?P<slash>{_ANY_SLASH})(?P=slash)", "(?P=slash)"),
    _user_info(_QUALIFIER, _ANY_SLASH),
)
_HAS_AT = re.compile(r"@|%40|%2540")


def addresses_in(text: str, starts: Container[str]) -> str:
    """List a text's addresses that may hold a credential, a line each, with their schemes.

    `starts` has those of `STARTS` that the text may hold.
    """
    found: set[str] = set()
    for start in STARTS:
        # A pattern that starts with a literal is found many times faster than `_ADDRESS`.
        if start in starts and start in text:
            for match in re.finditer(
                re.escape(start) + (_NOT_PLAIN if start == "//" else "") + _REST, text
            ):
                found.add(text[max(match.start() - _SCHEME_LENGTH, 0) : match.end()])
    return "\n".join(found)


def hold_credentials(addresses: str) -> bool:
    """Tell whether one of the addresses that `addresses_in` lists holds a credential."""
    return without_query_secrets(_without_user_info(addresses)) != addresses


def remove_credentials(text: str) -> str:
    """Remove each password, each token that stands for a user, and the secrets in queries."""
    text = _without_user_info(text)
    return _ADDRESS.sub(lambda address: without_query_secrets(address[0]), text)


def _without_user_info(text: str) -> str:
    for pattern in _USER_INFO if _HAS_AT.search(text) else ():
        text = pattern.sub(lambda match: match["start"] if _is_secret(match) else match[0], text)
    return text


def _is_secret(match: re.Match[str]) -> bool:
    """`git@`, an SSH login and a variable's name are no secrets."""
    user, colon, password = unquote(unquote(match["info"]))[:-1].partition(":")
    if not _PLACEHOLDER.fullmatch(password):
        return True
    if user == "git" or _PLACEHOLDER.fullmatch(user):
        return False
    if len(user) >= _TOKEN_LENGTH:
        return True
    # Git hosts put the owner's name both before the host and after it, where it is public.
    after_host = match.string[match.end() : match.end() + 256].partition("/")[2]
    if after_host.startswith(f"{user}/"):
        return False
    on_the_web = _SCHEME.search(match.string, max(match.start() - _SCHEME_LENGTH, 0), match.start())
    return bool(on_the_web) and not (colon and password)
