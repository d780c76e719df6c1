"""The rule on denied packages."""

import re
from collections import defaultdict
from typing import Annotated

from msgspec import Meta

from shipseal.model.items import checked_purl, component_item, counted
from shipseal.packages.components import Component
from shipseal.packages.purl import split_purl
from shipseal.packages.ranges import VersionRange, names_version, split_range, stated_versions
from shipseal.packages.spellings import package_key, with_standard_type
from shipseal.policy.rules.base import Judgement, Rule, RuleInputs, sentence, shortfall

_WAIVE = 'A waiver lifts this only if it has the purl as its id, and rule = "components".'
_SEPARATORS = re.compile(r"[-_.:/]+")
#: One version or commit. Some SBOMs give a range, a tag or an address in its place.
_PINNED = re.compile(r"(?:v|go)?[0-9](?!.*\.x$)[^\s*<>|,]*|[0-9a-f]{7,}", re.IGNORECASE)


class _Denial:
    """One entry of the deny list."""

    def __init__(self, text: str) -> None:
        purl, written = split_range(text)
        self.purl = checked_purl(purl)
        self.ecosystem, self.package, self._version = split_purl(with_standard_type(self.purl))
        if self.purl.startswith("pkg:maven/") and ":" not in self.package:
            raise ValueError(f"{text!r} has no group; write pkg:maven/GROUP/{self.package}")
        try:
            self._range = VersionRange(self.ecosystem, written) if written else None
        except ValueError as error:
            raise ValueError(f"{text!r} {error}") from None
        self.text = f"{self.purl}@{written}" if written else self.purl

    def covers(self, component: Component) -> bool | None:
        """Whether it denies this version of its package, or None if that cannot be told."""
        versions = stated_versions(component)
        if self._range:
            answers = set(map(self._range.contains, versions))
            return True if True in answers else False if False in answers else None
        if not self._version or any(
            names_version(self.ecosystem, self._version, version) for version in versions
        ):
            return True
        return False if _PINNED.fullmatch(component.version) else None


class ComponentsRule(Rule, frozen=True):
    """Packages that must not ship."""

    deny: Annotated[
        tuple[str, ...],
        Meta(description="Purls, each with one version, a range such as @>=1.0,<1.4, or none."),
    ] = ()

    def __post_init__(self) -> None:
        for text in self.deny:
            _Denial(text)

    def can_object(self) -> bool:
        """Tell whether any package is denied."""
        return bool(self.deny)

    def judge(self, name: str, inputs: RuleInputs) -> Judgement:
        """Find the components that are denied, or may be."""
        by_purl: dict[str, list[_Denial]] = defaultdict(list)
        by_name: dict[str, list[_Denial]] = defaultdict(list)
        for entry in sorted(map(_Denial, self.deny), key=lambda entry: entry.text):
            by_purl[package_key(entry.purl)].append(entry)
            # Tables often give a Maven artifact without its group.
            artifact = entry.package.rpartition(":")[2] if entry.ecosystem == "maven" else ""
            for known_as in {entry.package, artifact} - {""}:
                by_name[_folded(known_as)].append(entry)

        denied, unsure = [], []
        components = inputs.manifest.components
        stems = set(map(stem, by_purl))
        for component in sorted(
            one
            for one in components
            if (
                stem(one.purl) in stems and package_key(one.purl) in by_purl
                if one.purl
                else _folded(one.name) in by_name
            )
        ):
            entries = by_purl.get(package_key(component.purl)) or by_name[_folded(component.name)]
            answers = {entry.covers(component): entry.text for entry in reversed(entries)}
            if True in answers:
                denied.append(component_item(component, f"denied by {answers[True]}"))
            elif None in answers:
                remark = f"{_lack(component)}, so it may be {answers[None]}"
                unsure.append(component_item(component, remark))

        denied, waived = inputs.waivers.sift(name, denied)
        unsure, also_waived = inputs.waivers.sift(name, unsure)
        excused = waived + also_waived
        message = sentence(
            f"{len(denied):,} of {counted(len(components), 'component')} on the deny list",
            f"{len(unsure):,} more may be" if unsure else "",
            excused=excused,
        )
        return Judgement(
            message,
            shortfall(denied, f"Remove or replace these components. {_WAIVE}"),
            shortfall(
                unsure,
                "Give these components their released versions in the inventory, and write each "
                f"bound of a range in full, with its epoch if it has one. {_WAIVE}",
            ),
            excused,
        )


def stem(purl: str) -> str:
    """Return a quick key that a purl shares with its `package_key`, which is slow to compute."""
    name = purl.partition("@")[0].rpartition("/")[2]
    return name.lower().replace("_", "-").replace(".", "-")


def _folded(name: str) -> str:
    return _SEPARATORS.sub("-", name).casefold()


def _lack(component: Component) -> str:
    if _PINNED.fullmatch(component.version):
        return "its version cannot be ordered against the range"
    return "no exact version" if component.version else "no version"
