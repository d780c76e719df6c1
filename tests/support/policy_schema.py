"""The JSON Schema that docs/policy.schema.json must hold."""

import msgspec

from shipseal.policy.parse import Policy


def policy_schema():
    """Build a JSON Schema for editors. It knows keys and types; `parse_policy` checks more."""
    draft = "https://json-schema.org/draft/2020-12/schema"
    schema = msgspec.json.schema(Policy)
    schema["$defs"]["Policy"]["properties"]["extends"] = {
        "description": '"environment", or the path of a policy from this file\'s folder.',
        "type": "string",
    }
    # A policy that extends another may name a rule only to change its mode.
    schema["$defs"]["CustomRule"]["required"] = ["name"]
    schema["$defs"]["PromotionRule"]["required"] = []
    return {"$schema": draft, **schema}
