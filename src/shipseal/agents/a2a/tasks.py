"""A2A tasks. A review's task is a view of its record, and no other task is kept."""

import uuid

import msgspec
from a2a.helpers.proto_helpers import new_data_part
from a2a.types import Artifact, Message, Part, Role, Task, TaskState, TaskStatus
from sqlalchemy import Connection

from shipseal.client.problems import as_problem
from shipseal.errors import ShipsealError
from shipseal.gate.reviews import queries
from shipseal.messages.skills import SEAL, VERDICT_JSON, VERDICT_MARKDOWN
from shipseal.messages.wire_review import encode_review
from shipseal.model.names import seal_name
from shipseal.model.review import RUNNING, Label, State
from shipseal.render.markdown import markdown
from shipseal.render.sheet import review_sheet
from shipseal.store import blobs
from shipseal.store.reviews import StoredReview

TASK_STATES: dict[State, TaskState] = {
    "received": TaskState.TASK_STATE_SUBMITTED,
    "evaluating": TaskState.TASK_STATE_WORKING,
    "needs_version": TaskState.TASK_STATE_INPUT_REQUIRED,
    "needs_evidence": TaskState.TASK_STATE_INPUT_REQUIRED,
    "needs_approval": TaskState.TASK_STATE_INPUT_REQUIRED,
    "sealed": TaskState.TASK_STATE_COMPLETED,
    "revoked": TaskState.TASK_STATE_COMPLETED,
    "key_revoked": TaskState.TASK_STATE_COMPLETED,
    "refused": TaskState.TASK_STATE_COMPLETED,
    "rejected": TaskState.TASK_STATE_REJECTED,
    "canceled": TaskState.TASK_STATE_CANCELED,
    "failed": TaskState.TASK_STATE_FAILED,
}


def labels_of(status: int) -> tuple[Label, ...]:
    """List the labels of the reviews whose tasks have this status, or with none all labels."""
    states: dict[Label, State] = {state: state for state in TASK_STATES}
    states |= {"rejected": "refused", "not_allowed": "rejected"}
    states |= {"repeated": "sealed", "replaced": "key_revoked"}
    return tuple(label for label, s in states.items() if not status or TASK_STATES[s] == status)


def review_task(db: Connection, review: StoredReview, url: str, *, artifacts: bool = True) -> Task:
    """Show a review as a task, with its verdict and seal once it has them."""
    task = Task(id=review.id, context_id=review.context)
    view = queries.view(db, review) if artifacts and review.state not in RUNNING else None
    text = (view or queries.summary(db, review)).message or f"{review.release} is under review."
    if view:
        sheet = review_sheet(view)
        # As text: a data part would turn its integers into floats.
        document = encode_review(view, sheet.outcome)
        _attach(task, VERDICT_MARKDOWN, Part(text=markdown(sheet), media_type="text/markdown"))
        _attach(task, VERDICT_JSON, Part(text=document, media_type="application/json"))
        if review.seal_sha256 and not view.revoked:
            seal = blobs.get(db, review.seal_sha256)
            name = seal_name(view.service, view.version, view.environment)
            _attach(task, SEAL, Part(raw=seal, filename=name, media_type="application/zip"))
        if review.state == "needs_approval":
            text += (
                f" Who may approve: {', '.join(view.approvers) or 'nobody yet'}. They approve the "
                f"digest {view.digest}, at {url}/ui/reviews/{review.id}"
            )
    _set_status(task, TASK_STATES[review.state], f"{review.id}-{review.updated}", Part(text=text))
    task.status.timestamp.FromJsonString(review.updated)
    return task


def answered(message: Message, name: str, text: str) -> Task:
    """Make a completed task whose one artifact is this text."""
    task = _passing(message, TaskState.TASK_STATE_COMPLETED, Part(text=text))
    _attach(task, name, Part(text=text))
    return task


def rejected(message: Message, error: ShipsealError) -> Task:
    """Make a rejected task that says why the message was refused."""
    problem = new_data_part(msgspec.to_builtins(as_problem(error)[1]))
    return _passing(message, TaskState.TASK_STATE_REJECTED, Part(text=error.message), problem)


def _passing(message: Message, state: TaskState, *parts: Part) -> Task:
    task = Task(id=str(uuid.uuid4()), context_id=message.context_id or str(uuid.uuid4()))
    _set_status(task, state, str(uuid.uuid4()), *parts)
    task.status.timestamp.GetCurrentTime()
    return task


def _set_status(task: Task, state: TaskState, message_id: str, *parts: Part) -> None:
    reply = Message(
        message_id=message_id,
        task_id=task.id,
        context_id=task.context_id,
        role=Role.ROLE_AGENT,
        parts=parts,
    )
    task.status.CopyFrom(TaskStatus(state=state, message=reply))
    task.history.append(reply)


def _attach(task: Task, name: str, part: Part) -> None:
    task.artifacts.append(Artifact(artifact_id=name, name=name, parts=[part]))
