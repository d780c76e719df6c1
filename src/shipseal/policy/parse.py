"""A policy: the rules that a release must meet in one environment."""

from typing import Any

import msgspec
from msgspec import Struct, field

from shipseal.encoding import decode_text
from shipseal.errors import InputError
from shipseal.limits import LIMITS, MIB
from shipseal.model.facts import Facts
from shipseal.model.signed import Wanted
from shipseal.model.verdict import Circumstances
from shipseal.policy.approvals import Approvals, Exceptions
from shipseal.policy.rules.base import Rule
from shipseal.policy.rules.changes import ChangesRule
from shipseal.policy.rules.components import ComponentsRule
from shipseal.policy.rules.coverage import CoverageRule
from shipseal.policy.rules.custom import CustomRule
from shipseal.policy.rules.findings import FindingsRule
from shipseal.policy.rules.licenses import LicensesRule
from shipseal.policy.rules.metrics import MetricRule
from shipseal.policy.rules.promotion import PromotionRule
from shipseal.policy.rules.provenance import ProvenanceRule
from shipseal.policy.rules.signed_reports import SignedReportsRule
from shipseal.policy.rules.tests import TestsRule
from shipseal.policy.rules.vulnerabilities import VulnerabilitiesRule
from shipseal.policy.values import nearest, read_value
from shipseal.policy.waivers import Waiver
from shipseal.toml import parse_toml

#: The results that every verdict may hold, whatever the policy.
BUILT_IN = ("inventory", "parts", "evidence")
#: The tables that name a signer. A CEL rule may have such a name in a policy without that table.
SIGNER_TABLES = ("provenance", "signed_reports")
#: A policy as TOML gives it, not yet checked.
Tables = dict[str, Any]
Table = Rule | Approvals | Exceptions


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A shipseal release policy. A table that is present makes its evidence required."""

    tests: TestsRule | None = None
    coverage: CoverageRule | None = None
    findings: FindingsRule | None = None
    vulnerabilities: VulnerabilitiesRule | None = None
    licenses: LicensesRule | None = None
    components: ComponentsRule | None = None
    changes: ChangesRule | None = None
    promotion: PromotionRule | None = None
    provenance: ProvenanceRule | None = None
    signed_reports: SignedReportsRule | None = None
    metrics: dict[str, MetricRule] = field(default_factory=dict)
    rules: tuple[CustomRule, ...] = ()
    approvals: Approvals | None = None
    exceptions: Exceptions | None = None
    waivers: tuple[Waiver, ...] = ()

    def named_rules(self) -> dict[str, Rule]:
        """Return the policy's rules by name, in the order in which they are judged."""
        tables = msgspec.structs.asdict(self).items()
        return (
            {name: table for name, table in tables if isinstance(table, Rule)}
            | {f"metrics.{name}": self.metrics[name] for name in sorted(self.metrics)}
            | {rule.name: rule for rule in sorted(self.rules, key=lambda rule: rule.name)}
        )

    def wanted_signatures(self) -> Wanted:
        """Say which signed statements the policy verifies."""
        provenance, reports = (
            rule if rule and rule.mode != "off" else None
            for rule in (self.provenance, self.signed_reports)
        )
        return Wanted(
            provenance=provenance is not None,
            reports=isinstance(reports, SignedReportsRule) and not reports.vex_only,
            vex=reports is not None,
            public_root=any(rule and rule.uses_public_root for rule in (provenance, reports)),
            provenance_warns=provenance is not None and provenance.mode == "warn",
            reports_warn=reports is not None and reports.mode == "warn",
        )

    def believed(self, facts: Facts, circumstances: Circumstances) -> Facts:
        """Leave out of the facts each VEX statement that lacks a signature that it needs."""
        return self.signed_reports.believed(facts, circumstances) if self.signed_reports else facts

    def tables(self) -> dict[str, Table]:
        """Return all that can be locked, by name: the rules, the approvals and the exceptions."""
        people = {"approvals": self.approvals, "exceptions": self.exceptions}
        return {**self.named_rules(), **{name: one for name, one in people.items() if one}}


def parse_policy(data: bytes, name: str) -> Policy:
    """Parse and validate a policy that extends none. Raises InputError, naming file and key."""
    return read_tables(parse_tables(data, name), name, whole=True)


def parse_tables(data: bytes, name: str) -> Tables:
    """Parse a policy's TOML, and check nothing else. Raises InputError, naming the file."""
    if len(data) > LIMITS.policy_bytes:
        raise InputError(
            f"a policy may be at most {LIMITS.policy_bytes // MIB} MiB",
            source=name,
            code="too_large",
        )
    try:
        return parse_toml(decode_text(data))
    except UnicodeDecodeError:
        raise InputError(
            "it is not UTF-8 text", source=name, remedy="Save it as UTF-8.", code="invalid_policy"
        ) from None
    except RecursionError:
        raise InputError("it is nested too deeply", source=name, code="too_deep") from None
    except ValueError as error:
        raise InputError(
            f"it is not valid TOML: {error}", source=name, code="invalid_policy"
        ) from None


def read_tables(tables: Tables, name: str, *, whole: bool = False) -> Policy:
    """Validate each table and, for a `whole` policy, that they make sense together."""
    try:
        policy: Policy = read_value(tables, Policy, "")
        _check_names(policy)
        if whole:
            _check_whole(policy)
    except InputError as error:
        raise InputError(
            error.cause, source=name, place=error.place, remedy=error.remedy, code="invalid_policy"
        ) from None
    return policy


def _check_names(policy: Policy) -> None:
    taken = {*BUILT_IN, *Policy.__struct_fields__}
    taken -= {name for name in SIGNER_TABLES if getattr(policy, name) is None}
    for number, rule in enumerate(policy.rules, 1):
        name = rule.name.lower()
        if name in taken or name.startswith("metrics."):
            raise InputError(f"the name {rule.name!r} is taken", place=f"rules[{number}].name")
        taken.add(name)


def _check_whole(policy: Policy) -> None:
    rules = policy.named_rules()
    approved = policy.approvals is not None and policy.approvals.people > 0
    if not approved and not any(one.mode != "off" and one.can_object() for one in rules.values()):
        raise InputError(
            "it has no rule that can fail, so it would pass every release",
            remedy="Add a table such as [tests], or start from `shipseal policy init`.",
        )
    for number, waiver in enumerate(policy.waivers, 1):
        if waiver.rule and waiver.rule not in rules:
            cause = f"the policy has no rule {waiver.rule!r}; {nearest(waiver.rule, rules)}"
            raise InputError(cause, place=f"waivers[{number}].rule")
