"""`deployed`, `observe` and `running`. Each returns only on success."""

import os
from functools import partial

from shipseal.api.calls import File, Texts, several, target_of
from shipseal.api.refusals import UnsealedError
from shipseal.errors import InputError
from shipseal.messages.deployments import Deployed, Observed, Running
from shipseal.model.deployments import DEFAULT_CLUSTER
from shipseal.model.items import counted, some
from shipseal.model.names import DEFAULT_ENVIRONMENT


def deployed(
    release: str,
    *,
    environment: str = DEFAULT_ENVIRONMENT,
    cluster: str = DEFAULT_CLUSTER,
    alongside: bool = False,
    stopped: bool = False,
    reason: str = "",
    reviewer: str | None = None,
) -> Deployed:
    """Record that `service@version` now runs or, with `stopped`, that it no longer does.

    Raises `RefusedError` if it has no standing seal in the environment. That attempt is logged.
    """
    from shipseal.workflows import deployments

    return deployments.deployed(
        target_of("deployed", reviewer),
        release,
        environment=environment,
        cluster=cluster,
        alongside=alongside,
        stopped=stopped,
        reason=reason,
    )


def observe(
    pods: File | None = None,
    *,
    environment: str = DEFAULT_ENVIRONMENT,
    cluster: str = DEFAULT_CLUSTER,
    ignore: Texts = (),
    ignore_namespaces: Texts = (),
    retire: bool = False,
    reviewer: str | None = None,
) -> Observed:
    """Record a file with `kubectl get pods -o json` as what a cluster runs, or `retire` it.

    Raises `UnsealedError`, once the list is recorded, if an image has no standing seal.
    """
    from shipseal.workflows import deployments

    if retire == (pods is not None):
        raise InputError("give either a pod list or retire=True")
    _, seen = deployments.observe(
        target_of("observe", reviewer),
        None if pods is None else os.fspath(pods),
        environment=environment,
        cluster=cluster,
        ignore_images=several(ignore),
        ignore_namespaces=several(ignore_namespaces),
    )
    if seen.unsealed:
        names = some([each.image for each in seen.unsealed], 5)
        found = counted(len(seen.unsealed), "image")
        raise UnsealedError(f"{found} without a standing seal in {environment}: {names}", seen)
    return seen


def running(
    *, service: str = "", environment: str = "", at: str = "", reviewer: str | None = None
) -> Running:
    """List what runs now, or ran `at` an ISO 8601 time, with each release's standing today."""
    from shipseal.workflows import deployments
    from shipseal.workflows.session import run

    ask = partial(deployments.running, service=service, environment=environment, at=at)
    return run(target_of("running", reviewer), ask)
