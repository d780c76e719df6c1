"""The query and the answer of /api/find."""

from typing import Literal

from msgspec import Struct

from shipseal.limits import LIMITS
from shipseal.messages.api import Release
from shipseal.messages.deployments import STORE_BEHIND
from shipseal.model.items import counted
from shipseal.model.verdict import Excuse
from shipseal.packages.components import Component

#: The most releases that one page of a search may be asked to hold.
LARGEST_PAGE = 5_000


class FindQuery(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A search of the sealed releases."""

    #: One or more packages, each with a version, a range or neither; advisories; and digests.
    text: str
    service: str = ""
    environment: str = ""
    #: Only the releases that are recorded as running now.
    running: bool = False
    #: A page's `next`.
    cursor: str = ""
    limit: int = LIMITS.page_size


class Match(Struct, frozen=True, kw_only=True):
    """One thing in a release that a term of the search names."""

    term: str
    kind: Literal["component", "artifact", "advisory", "excuse"]
    item: str
    #: Where it was seen and what became of it, or why it is not certain.
    note: str = ""
    #: False if it may be what was asked for, as when its version cannot be ordered.
    certain: bool = True
    #: The review that saw it, if the seal itself does not hold it.
    review: str = ""


class Sighting(Release, frozen=True, kw_only=True):
    """A sealed release, and what it has of the things that were looked for."""

    components: tuple[Component, ...]
    #: What a waiver, a VEX statement or an exception let through under that name.
    excused: tuple[Excuse, ...]
    matches: tuple[Match, ...]

    def described(self) -> list[str]:
        """Give one line for each distinct thing that it has, or may have."""
        lines = (
            f"{'' if each.certain else 'maybe '}{each.item}{f' ({each.note})' if each.note else ''}"
            for each in self.matches
        )
        return list(dict.fromkeys(lines))


class TermCount(Struct, frozen=True):
    """The number of releases that have one term of the search, or may have it."""

    term: str
    releases: int
    #: It is an advisory's id, so only scans could show it.
    advisory: bool = False


class Sightings(Struct, frozen=True, kw_only=True):
    """One page of releases. Every count is that of the whole search."""

    releases: tuple[Sighting, ...]
    found: int
    #: How many of `found` have no match that is certain.
    uncertain: int
    terms: tuple[TermCount, ...]
    searched: int
    #: How many of `searched` were sealed with no vulnerability scan.
    unscanned: int
    #: The sealed releases that could not be searched in full, since their files are damaged.
    unreadable: int
    #: Only what runs was searched.
    running: bool = False
    #: With `running`: how many images run with no seal, and so were not searched.
    unsealed: int = 0
    #: An older backup was restored, and the loss is not settled.
    store_behind: bool = False
    next: str = ""

    def summary(self, service: str = "", environment: str = "") -> list[str]:
        """Say in sentences what was found, what was searched, and what could not be."""
        scope = f" of {service}" * bool(service) + f" in {environment}" * bool(environment)
        searched = (
            counted(self.searched, f"{'running' if self.running else 'sealed'} release") + scope
        )
        said = [f"Found in {_how_many(self.found)} of {searched}."]
        if self.uncertain:
            said.append(f"In {self.uncertain:,} of them it is not certain, for the reason given.")
        if len(self.terms) > 1:
            said += [f"{each.term}: found in {_how_many(each.releases)}." for each in self.terms]
        missing = [each.term for each in self.terms if not each.releases]
        if missing and (self.searched or not self.running):
            said.append(
                f"Searched their packages, image and file digests, scans and waivers for "
                f"{', '.join(missing)}."
            )
        if self.searched and any(each.advisory for each in self.terms):
            said.append(
                f"{_how_many(self.unscanned).capitalize()} of the {self.searched:,} had no "
                "vulnerability scan when sealed. A scan shows only the advisories known when it "
                "ran, so search for the package too."
            )
        if self.running and not self.searched:
            said.append(
                "Nothing is recorded as running, so nothing was searched. `shipseal deployed` and "
                "`shipseal observe` record what runs."
            )
        if self.unsealed:
            said.append(
                f"Not searched: {counted(self.unsealed, 'running image')} with no seal, which "
                "`shipseal running` lists."
            )
        if self.unreadable:
            said.append(
                f"Not searched in full: {counted(self.unreadable, 'release')} whose stored files "
                "are damaged. Restore a backup, and run `shipseal store reindex`."
            )
        return said + [STORE_BEHIND] * self.store_behind


def _how_many(number: int) -> str:
    return f"{number:,}" if number else "none"
