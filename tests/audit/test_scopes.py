"""An audit discloses nothing outside its caller's rights, and still verifies."""

import zipfile
from io import BytesIO

import pytest

from shipseal.audit.check import check_folder
from shipseal.errors import DeniedError, RefusedError
from tests.audit.quarter import rows
from tests.support.codes import raises_code


def everything_in(folder):
    """Every path and byte, with the seals unpacked."""
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        found += [str(path.relative_to(folder)).encode(), path.read_bytes()]
        if path.suffix == ".seal":
            with zipfile.ZipFile(BytesIO(found[-1])) as seal:
                found += map(seal.read, seal.namelist())
    return b"\n".join(found).decode(errors="replace")


@pytest.mark.parametrize(
    ("who", "asked"),
    [
        ("shop-auditor", {}),
        ("owner for shop-auditor", {}),
        ("auditor", {"service": "shop", "environment": "production"}),
    ],
)
def test_a_limited_audit_has_its_scope_and_nothing_else(told, spring, tmp_path, who, asked):
    summary = told.export(out := tmp_path / "audit", who, **asked).summary()
    assert summary["proof"] == "signed_statement"
    for table in ("releases", "deployments", "decisions"):
        ours = [r for r in rows(spring, table) if r["service"] == "shop"]
        assert rows(out, table) == [r for r in ours if r["environment"] == "production"] != []
    access = rows(out, "access", "identity", "role", "services", "environments", "until")
    assert ("both", "approve", "shop", "production", "") in access
    assert ("ben", "approve", "shop", "production", "2091-05-02T10:00:00Z") in access
    text = everything_in(out)
    hidden = ("payroll", "cart@", "staging", "clerk", "miner", "Salaries", "paid twice")
    assert [word for word in hidden if word in text] == []
    assert any("Images with no seal" in note for note in summary["notes"])


def test_the_whole_log_proves_a_narrow_audit_for_whoever_may_read_it(told, tmp_path):
    told.export(tmp_path / "narrow", service="shop")
    whole = told.export(tmp_path / "whole", "auditor", service="shop", whole_log=True)
    assert whole.summary()["proof"] == "whole_log"
    for table in (tmp_path / "narrow").glob("*.csv"):
        assert table.read_bytes() == (tmp_path / "whole" / table.name).read_bytes()


@pytest.mark.parametrize(
    ("who", "asked"),
    [
        ("shop-auditor", {"whole_log": True}),
        ("shop-auditor", {"service": "payroll"}),
        ("shop-auditor", {"environment": "staging"}),
        ("pipeline", {}),
    ],
)
def test_nobody_gets_more_than_they_may_read(told, who, asked):
    with pytest.raises(DeniedError):
        told.archive(who, **asked)


def test_tenants_see_nothing_of_each_other_but_a_key_s_revocation(gate, tmp_path):
    gate.ship("payroll@1")
    gate.add("guest", "admin", "record", "review", tenant="visitors")
    gate.policy("[tests]\n", by="guest")
    gate.review("kiosk@1", by="guest")
    gate.revoke_key()
    gate.export(theirs := tmp_path / "theirs", "guest")
    assert rows(theirs, "releases", "release", "standing") == [("kiosk@1", "key_revoked")]
    assert "payroll" not in everything_in(theirs)
    with raises_code("key_untrusted", RefusedError, "visitors"):
        check_folder(theirs, gate.trust(), None)
    assert gate.export(tmp_path / "ours").summary()["proof"] == "signed_statement"
    assert "kiosk" not in everything_in(tmp_path / "ours")
