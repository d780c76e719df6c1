"""One call of an /api operation, apart from how it arrived: over HTTP, or from this process."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar, TypeVarTuple
from urllib.parse import unquote

import msgspec

from shipseal.errors import NotFoundError
from shipseal.gate.transaction import Gate
from shipseal.messages.decode import converted, decoded
from shipseal.model.identity import Caller
from shipseal.store.database import DbConnection

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


@dataclass(frozen=True)
class Call:
    """One request to an /api route, from a known caller."""

    gate: Gate
    caller: Caller
    path: Mapping[str, str]
    parameters: Sequence[tuple[str, str]]
    data: bytes

    def __getitem__(self, name: str) -> str:
        """Return a part of the path, else a parameter of the query, else the empty text."""
        return self.path.get(name) or dict(self.parameters).get(name, "")

    def body(self, kind: type[T]) -> T:
        """Decode the JSON body as `kind`. Raises InputError if it is not one."""
        return decoded(self.data, kind, "the request")

    def query(self, kind: type[T], *repeated: str) -> T:
        """Convert the query to `kind`. The `repeated` names may be given more than once."""
        lists = {name: [v for key, v in self.parameters if key == name] for name in repeated}
        return converted({**dict(self.parameters), **lists}, kind, "the query", strict=False)

    def read(self, query: Callable[[DbConnection, Caller, *Ts], T], *arguments: *Ts) -> T:
        """Run a use case that only reads, as this caller."""
        return self.gate.database.query(query, self.caller, *arguments)

    def run(self, use_case: Callable[[Gate, Caller, *Ts], T], *arguments: *Ts) -> T:
        """Run a use case that opens its own transactions, as this caller."""
        return use_case(self.gate, self.caller, *arguments)


def perform(
    operations: Mapping[str, Callable[[Call], object]],
    gate: Gate,
    caller: Caller,
    request: str,
    query: Mapping[str, object],
    body: bytes | None,
) -> object:
    """Perform a request such as `GET /reviews/7` without HTTP, and return its result."""
    parameters = [
        (name, str(each).lower() if isinstance(each, bool) else str(each))
        for name, value in msgspec.to_builtins(query).items()
        for each in (value if isinstance(value, list | tuple) else [value])
    ]
    for operation, handle in operations.items():
        if found := re.fullmatch(operation.replace("{", "(?P<").replace("}", ">[^/]+)"), request):
            path = {name: unquote(value) for name, value in found.groupdict().items()}
            return handle(Call(gate, caller, path, parameters, body or b""))
    raise NotFoundError(f"the gate has no operation {request}")
