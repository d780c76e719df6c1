"""The skills `running` and `find`, which only read, within the caller's scope."""

import re

import msgspec
from a2a.helpers.proto_helpers import get_data_parts, get_text_parts
from a2a.types import Message, Task

from shipseal.agents.a2a import tasks
from shipseal.errors import InputError
from shipseal.gate.deployments.queries import running
from shipseal.gate.releases.search import find
from shipseal.gate.transaction import Gate
from shipseal.messages.deployments import RunningQuery
from shipseal.messages.search import FindQuery
from shipseal.messages.skills import FOUND, RUNNING, FindRequest, RunningRequest
from shipseal.model.identity import Caller

_RUNNING = re.compile(r"(?i)running(?:\s+in\s+(\S+))?(?:\s+at\s+(\S+))?")
_FIND = re.compile(r"(?is)find\s+(running\s+)?(\S.*)")


def read_question(message: Message) -> RunningRequest | FindRequest | None:
    """Read a message that asks for one of these skills, or give None for any other."""
    if not all(part.HasField("text") or part.HasField("data") for part in message.parts):
        return None
    match get_data_parts(message.parts):
        case [{"skill": "running" | "find"} as data]:
            try:
                asked: RunningRequest | FindRequest = msgspec.convert(
                    data, RunningRequest | FindRequest
                )
            except msgspec.ValidationError as error:
                raise InputError(str(error)[:200], source="the data part") from None
            return asked
        case []:
            text = "\n".join(get_text_parts(message.parts)).strip()
            if found := _RUNNING.fullmatch(text):
                return RunningRequest(environment=found[1] or "", at=found[2] or "")
            if found := _FIND.fullmatch(text):
                return FindRequest(text=found[2], running=bool(found[1]))
    return None


def answer(
    gate: Gate, caller: Caller, message: Message, asked: RunningRequest | FindRequest
) -> Task:
    """Answer with a finished task. Its artifact is the /api route's JSON, with a `summary`."""
    fields = msgspec.structs.asdict(asked)
    behind = gate.is_behind()
    with gate.database.read() as db:
        if isinstance(asked, RunningRequest):
            runs = running(db, caller, RunningQuery(**fields), gate.clock())
            runs = msgspec.structs.replace(runs, store_behind=behind)
            name, document, summary = RUNNING, msgspec.to_builtins(runs), runs.summary()
        else:
            found = find(db, caller, FindQuery(**fields))
            found = msgspec.structs.replace(found, store_behind=behind)
            summary = found.summary(asked.service, asked.environment)
            name, document = FOUND, msgspec.to_builtins(found)
    text = msgspec.json.encode(document | {"summary": " ".join(summary)}).decode()
    return tasks.answered(message, name, text)
