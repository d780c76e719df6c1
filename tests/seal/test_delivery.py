import pytest
from msgspec.structs import replace

from shipseal.canonical import digest
from shipseal.errors import RefusedError
from shipseal.model.review import Review
from shipseal.seal.delivery import check_seal
from tests.support.codes import raises_code
from tests.support.sealing import CI, TIME, Sealer, manifest_of

REVIEW = Review(
    id="r1",
    state="sealed",
    service="shop",
    version="1.4.0",
    environment="production",
    submitter=CI,
    created=TIME,
    updated=TIME,
    manifest_sha256=digest(manifest_of()),
)


@pytest.mark.parametrize("field", ["service", "version", "environment", "manifest_sha256"])
def test_a_seal_that_is_handed_over_must_be_the_reviews_own(field):
    sealer = Sealer()
    seal = sealer.seal()
    check_seal(seal, REVIEW, sealer.trust())
    with raises_code(
        "wrong_release", RefusedError, f"^the reviewer's seal.* {field.removesuffix('_sha256')}"
    ):
        check_seal(seal, replace(REVIEW, **{field: "other"}), sealer.trust())
