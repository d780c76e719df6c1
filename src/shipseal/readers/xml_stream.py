"""XML as a stream of elements, with no entity ever expanded."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from xml.etree.ElementTree import Element, ParseError, XMLParser, iterparse
from xml.parsers.expat import errors

from defusedxml import DefusedXmlException
from defusedxml import ElementTree as Defused

from shipseal.errors import InputError
from shipseal.limits import LIMITS
from shipseal.readers.syntax import cut_short, too_deep

# Text that has been through a shell or a .NET string often declares an encoding that it no longer
# has. A byte-order mark, or a claim of UTF-16 made in single bytes, gives that away.
_START = re.compile(rb"(\xef\xbb\xbf)?\s*(?=(<\?xml[^>]*utf-?(?:16|32))?)", re.IGNORECASE)
_ENDED_EARLY = {
    errors.codes[message]
    for message in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


class _RootReached(Exception):  # noqa: N818
    """A parser's target, which stops the parser at the first element."""

    tag = ""

    def start(self, tag: str, _attributes: object) -> None:
        self.tag = tag
        raise self


def root_name(data: bytes) -> str:
    """Return the root element's name without its namespace, refusing entity declarations."""
    stream, encoding = _opened(data)
    root = _RootReached()
    with _explained(), suppress(_RootReached):
        Defused.parse(stream, Defused.DefusedXMLParser(target=root, encoding=encoding))
    return root.tag.rpartition("}")[2]


def walk(data: bytes, names: frozenset[str]) -> Iterator[tuple[Element, list[Element]]]:
    """Yield each named element with its ancestors, as `Document.xml_walk` describes."""
    # Entities can be declared only before the root. Once defusedxml has come that far without
    # meeting one, the rest is safe for the standard parser, which is much faster.
    root_name(data)
    stream, encoding = _opened(data)
    ancestors: list[Element] = []
    open_matches = 0
    with _explained():
        for event, element in iterparse(stream, ("start", "end"), XMLParser(encoding=encoding)):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                open_matches += element.tag in names
                ancestors.append(element)
                if len(ancestors) > LIMITS.nesting:
                    raise too_deep()
                continue
            ancestors.pop()
            if element.tag in names:
                open_matches -= 1
                yield element, ancestors
            elif open_matches:
                continue
            if ancestors:
                ancestors[-1].remove(element)


def _opened(data: bytes) -> tuple[io.BytesIO, str | None]:
    start = _START.match(data)
    assert start is not None  # Every part of the pattern is optional.
    stream = io.BytesIO(data)
    stream.seek(start.end())
    return stream, "utf-8" if start[1] or start[2] else None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DefusedXmlException:
        raise InputError(
            "it declares XML entities, which are never expanded",
            remedy="Remove the ENTITY declarations.",
        ) from None
    except ParseError as error:
        place = f"line {error.position[0]}, column {error.position[1] + 1}"
        if error.code in _ENDED_EARLY:
            raise cut_short(place) from None
        cause = errors.messages[error.code]
        raise InputError(f"it is not valid XML: {cause}", place=place) from None
    except (LookupError, ValueError):
        raise InputError(
            "it declares an encoding that cannot be read", remedy="Save the file as UTF-8."
        ) from None
