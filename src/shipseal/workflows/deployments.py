"""Telling a gate what runs, and asking it."""

from typing import TYPE_CHECKING, Any

from shipseal.files.inputs import read_file_or_stdin
from shipseal.messages.deployments import Deployed, NewDeployment, Observation, Observed, Running
from shipseal.model.names import parse_release, split_release
from shipseal.workflows.session import Session, Target, run

if TYPE_CHECKING:
    from shipseal.readers.kubernetes.pods import PodList


def deployed(target: Target, release: str, *, stopped: bool, **fields: Any) -> Deployed:
    """Record a deployment, a rollback or a stop. Raises RefusedError with no standing seal.

    Only a stop may name a service with no version. `fields` are the rest of a `NewDeployment`.
    """
    service, version = split_release(release) if stopped else parse_release(release)
    asked = NewDeployment(service=service, version=version or "", stopped=stopped, **fields)
    return run(target, lambda session: session.api.post("deployments", asked, Deployed))


def observe(target: Target, path: str | None, **fields: Any) -> "tuple[PodList | None, Observed]":
    """Send the images of a pod list, and give the list and what the gate made of it.

    The path `-` is standard input, and with no path the cluster is retired. `fields` are the rest
    of an `Observation`.
    """
    from shipseal.readers.document import Document
    from shipseal.readers.kubernetes.pods import read_pods

    limit = target.settings.limits.pod_list_bytes
    pods = None if path is None else read_pods(Document(*read_file_or_stdin(path, limit=limit)))
    asked = Observation(images=pods.images if pods else (), retire=pods is None, **fields)
    return pods, run(target, lambda session: session.api.post("observations", asked, Observed))


async def running(session: Session, service: str, environment: str, at: str) -> Running:
    """Ask what runs now, or ran at a moment."""
    return await session.api.get(
        "running", Running, service=service, environment=environment, at=at
    )
