import msgspec
import pytest

from shipseal.errors import DeniedError
from shipseal.model.identity import AUDIT, SEE, Caller, Identity, MissingRoleError, Right
from shipseal.model.records import Actor
from tests.support.codes import raises_code

RECORD, ADMIN = ("record",), Right("admin")
SHOP_STAGING = Right("record", ("shop",), ("staging",))


def holder(*rights, name="ci", kind="service", tenant="default"):
    return Identity(id=f"id-{name}", tenant=tenant, name=name, kind=kind, rights=rights)


def caller(*rights, **fields):
    return Caller((holder(*rights, **fields),))


@pytest.mark.parametrize(
    ("right", "service", "environment", "allowed"),
    [
        (Right("record"), "shop", "production", True),
        (Right("record"), "", "", True),
        (Right("record"), None, None, True),
        (Right("review"), None, None, False),
        (ADMIN, "shop", "production", False),
        (SHOP_STAGING, "shop", "staging", True),
        (SHOP_STAGING, "shop", "production", False),
        (SHOP_STAGING, "billing", "staging", False),
        (SHOP_STAGING, "sho", "staging", False),
        (SHOP_STAGING, "shop", None, True),
        (SHOP_STAGING, None, "staging", True),
        (SHOP_STAGING, "billing", None, False),
        (SHOP_STAGING, None, "production", False),
        (SHOP_STAGING, "", "staging", False),
        (SHOP_STAGING, "shop", "", False),
    ],
)
def test_the_scope_of_a_right(right, service, environment, allowed):
    assert caller(right).may(RECORD, service, environment) is allowed


def test_two_rights_do_not_combine_into_a_third():
    both = caller(SHOP_STAGING, Right("record", ("billing",), ("production",)))
    assert both.may(RECORD, "billing", "production")
    assert not both.may(RECORD, "shop", "production")


def test_without_a_right_or_an_identity_nothing_is_allowed():
    assert not caller().may(SEE, None, None)
    assert not Caller(()).may(SEE, None, None)


def test_asking_for_reviews_does_not_show_raw_reports():
    assert caller(Right("review")).may(SEE, "shop", "staging")
    assert not caller(Right("review")).may(AUDIT, "shop", "staging")


@pytest.mark.parametrize("order", [1, -1])
def test_a_delegate_has_only_the_rights_that_both_have(order):
    chain = Caller((holder(Right("record"), ADMIN), holder(SHOP_STAGING, name="lead"))[::order])
    assert chain.may(RECORD, "shop", "staging")
    assert chain.may(RECORD, None, None)
    assert not chain.may(RECORD, "shop", "production")
    assert not chain.may(("admin",), None, None)


def test_rights_that_do_not_overlap_leave_a_delegate_nothing():
    def with_grant_of(right):
        return Caller((holder(SHOP_STAGING), holder(right, name="lead")))

    assert not with_grant_of(Right("record", ("shop",), ("production",))).may(RECORD, "shop", None)
    assert not with_grant_of(Right("record", ("billing",))).may(RECORD, None, None)


def test_the_actor_names_the_whole_chain():
    chain = Caller((holder(name="bot", kind="agent"), holder(name="lead"), holder(name="owner")))
    assert chain.actor == Actor("bot", "agent", ("lead", "owner"))


@pytest.mark.parametrize(
    ("service", "environment", "scope"),
    [
        ("shop", "production", " for shop in production"),
        ("billing", "staging", " for billing in staging"),
        ("", "", " for every service in every environment"),
        ("billing", None, " for billing"),
        (None, "test", " in test"),
    ],
)
def test_a_denial_names_the_missing_role(service, environment, scope):
    caller(SHOP_STAGING).require(RECORD, "shop", "staging")
    with raises_code("missing_role", MissingRoleError, match=f"^ci .* record{scope}$") as raised:
        caller(SHOP_STAGING).require(RECORD, service, environment)
    assert raised.value.role == "record"


@pytest.mark.parametrize(
    "other",
    [
        caller(Right("read")),
        caller(Right("admin", services=("shop",))),
        caller(Right("admin", environments=("production",))),
        caller(ADMIN, tenant="other"),
        Caller((holder(ADMIN), holder(Right("read"), name="lead"))),
    ],
)
def test_only_an_unlimited_admin_of_the_first_tenant_is_an_operator(other):
    caller(ADMIN).require_operator()
    with pytest.raises(DeniedError):
        other.require_operator()


def test_an_identity_is_not_the_reviewer_unless_it_says_so():
    assert holder().reviewer is False


def test_a_misspelt_limit_does_not_make_a_right_unlimited():
    with pytest.raises(msgspec.ValidationError, match="unknown field `service`"):
        msgspec.convert({"role": "record", "service": ["shop"]}, Right)
