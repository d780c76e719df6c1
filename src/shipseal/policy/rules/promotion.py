"""The rule that a release passes through another environment first."""

from typing import Annotated

from msgspec import Meta, field

from shipseal.canonical import digest
from shipseal.model.items import Item
from shipseal.model.names import check_name
from shipseal.policy.rules.base import Judgement, Rule, RuleInputs, Shortfall


class PromotionRule(Rule, frozen=True, kw_only=True):
    """The same artifacts must be sealed in another environment first."""

    source: Annotated[str, Meta(description="That environment.")] = field(name="from")

    def __post_init__(self) -> None:
        check_name("environment", self.source)

    def judge(self, name: str, inputs: RuleInputs) -> Judgement:
        """Check that the source environment has sealed the same artifacts."""
        if not inputs.circumstances.stateful:
            return Judgement(
                f"Only `review` can judge this rule: `check` does not know {self.source}'s seals.",
                doubt=Shortfall("Run `shipseal review`."),
            )
        manifest, promoted = inputs.manifest, inputs.circumstances.promoted
        release = f"{manifest.service}@{manifest.version}"
        if promoted is None or promoted.environment != self.source:
            return Judgement(
                f"{release} has no unrevoked seal in {self.source}.",
                Shortfall(f"Run `shipseal review {release} --env {self.source} --recorded` first."),
            )
        if manifest.artifacts:
            what, same = "artifacts", promoted.artifacts_sha256 == digest(manifest.artifacts)
        else:
            what, same = "contents", promoted.manifest_sha256 == digest(manifest)
        if not same:
            return Judgement(
                f"{release} is sealed in {self.source} with other {what}.",
                Shortfall(
                    f"Promote the build that {self.source} sealed, instead of building again: "
                    "give the very files and images that it was given."
                ),
            )
        # `verify` passes over what an exclusion matches, so a new one lets other files ship.
        if wider := [Item(one, one) for one in manifest.exclude if one not in promoted.exclude]:
            return Judgement(
                f"{release} leaves out files that its seal in {self.source} does not.",
                Shortfall(f"Give no --exclude that {self.source} was not given.", wider),
            )
        return Judgement(f"{release} is sealed in {self.source} with the same {what}.")
