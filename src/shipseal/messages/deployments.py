"""The requests and answers of `deployed`, `observe` and `running`."""

from typing import Literal

from msgspec import Struct

from shipseal.model.deployments import DEFAULT_CLUSTER, Deployment, PodImage
from shipseal.model.items import counted
from shipseal.model.names import DEFAULT_ENVIRONMENT
from shipseal.model.review import Standing

STORE_BEHIND = (
    "The store is older than its history, so seals, revocations and deployments may be missing "
    "here. An operator restores a newer backup, or runs `shipseal store recover`."
)
#: Why an image has no standing seal. With `no_digest`, its pod does not say which image it is.
Cause = Literal["not_sealed", "no_digest", "revoked", "key_revoked"]


class RunningQuery(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The filters and the moment of a question about what runs."""

    service: str = ""
    environment: str = ""
    #: An ISO 8601 time, in UTC unless it says, or a date, which means that day's end.
    at: str = ""


class RunningRelease(Struct, frozen=True, kw_only=True):
    """A release that runs in an environment."""

    service: str
    version: str
    environment: str
    #: Since when it has run there without a break.
    since: str
    #: Its standing today, also where a past moment was asked for.
    standing: Standing
    seal_sha256: str
    #: Empty for a seal that another home made.
    review: str
    clusters: tuple[str, ...]
    #: When it was revoked, if it was.
    revoked_at: str = ""


class UnsealedImage(Struct, frozen=True, kw_only=True):
    """An image that runs, or is about to, with no standing seal for its environment."""

    #: Its repository and digest, or its tag where the pod gives no digest.
    image: str
    environment: str
    cluster: str
    #: Empty if no container has started from it yet.
    since: str
    cause: Cause = "not_sealed"
    #: The release that it is of, where that one's seal no longer stands.
    release: str = ""
    #: Only `observe` knows these.
    namespaces: tuple[str, ...] = ()


class Cluster(Struct, frozen=True, kw_only=True):
    """A cluster whose pod lists count in an environment, and what they leave out."""

    environment: str
    name: str
    #: When it last gave a pod list.
    last_seen: str
    ignored_images: tuple[str, ...] = ()
    ignored_namespaces: tuple[str, ...] = ()

    @property
    def left_out(self) -> str:
        """Say which images without a seal are left out, or nothing if none is."""
        parts = (("images", self.ignored_images), ("namespaces", self.ignored_namespaces))
        return " and ".join(f"the {what} {', '.join(names)}" for what, names in parts if names)


class Running(Struct, frozen=True, kw_only=True):
    """What ran at one moment, as far as the gate was told and the caller may see."""

    at: str
    running: tuple[RunningRelease, ...]
    #: The images that no release had sealed there when a pod list showed them.
    unsealed: tuple[UnsealedImage, ...]
    clusters: tuple[Cluster, ...]
    #: False if the question, or the caller's rights, are limited to some services. An image with
    #: no seal is of no service, so `unsealed` may then lack some.
    all_services: bool = True
    #: An older backup was restored, and the loss is not settled.
    store_behind: bool = False

    def summary(self) -> list[str]:
        """Say in sentences what the answer rests on, and what it cannot show."""
        said = [f"{counted(len(self.running), 'release')} recorded as running at {self.at}."]
        for each in self.clusters:
            left_out = f", leaving out {each.left_out}" if each.left_out else ""
            said.append(
                f"The cluster {each.name} of {each.environment} was last observed at "
                f"{each.last_seen}{left_out}."
            )
        observed = {each.environment for each in self.clusters}
        unobserved = sorted({each.environment for each in self.running} - observed)
        if unobserved or not observed:
            where = f" in {', '.join(unobserved)}" if unobserved else ""
            said.append(f"No cluster was observed{where}, so only what `deployed` said is known.")
        if observed and not self.all_services:
            said.append("Images without a seal are listed only for all services together.")
        return said + [STORE_BEHIND] * self.store_behind


class NewDeployment(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request to record that a release runs, or that a service has stopped."""

    service: str
    #: With `stopped` it may be empty, for every version.
    version: str = ""
    environment: str = DEFAULT_ENVIRONMENT
    cluster: str = DEFAULT_CLUSTER
    #: The service's other versions go on running.
    alongside: bool = False
    stopped: bool = False
    reason: str = ""
    #: The reason may look like a secret, and is none.
    not_secret: bool = False


class Deployed(Struct, frozen=True, kw_only=True):
    """What `deployed` recorded."""

    service: str
    version: str
    environment: str
    cluster: str
    #: Empty if all of it was already recorded.
    changes: tuple[Deployment, ...]
    #: The versions of the service that now run in the environment, in any cluster.
    running: tuple[RunningRelease, ...]


class Observation(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A request to take these images as all that a cluster runs, or to retire the cluster."""

    environment: str = DEFAULT_ENVIRONMENT
    cluster: str = DEFAULT_CLUSTER
    images: tuple[PodImage, ...] = ()
    #: Patterns. An image with no seal is left out if it, or each of its namespaces, matches one.
    ignore_images: tuple[str, ...] = ()
    ignore_namespaces: tuple[str, ...] = ()
    retire: bool = False


class Observed(Struct, frozen=True, kw_only=True):
    """What a pod list showed of one cluster."""

    environment: str
    cluster: str
    running: tuple[RunningRelease, ...]
    unsealed: tuple[UnsealedImage, ...]
    #: The images with no seal that the patterns left out.
    ignored: tuple[str, ...]
    #: What started and ended since the cluster's last pod list.
    changes: tuple[Deployment, ...]
