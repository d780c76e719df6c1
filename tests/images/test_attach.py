"""Attaching seals to images, and verifying the images with no seal in hand."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette.responses import Response

import shipseal
from shipseal.model.artifacts import Artifact
from shipseal.trust.trustfile import Revocation
from tests.support import cli
from tests.support.codes import failure_of
from tests.support.programs import program
from tests.support.sealing import TIME, Sealer


def revoked(version="1.4.0"):
    return Revocation("default", "shop", version, "production", TIME, "it leaks")


def referrers_tag(image):
    return image.partition("@")[2].replace(":", "-")


def test_an_attached_seal_is_found_by_the_image_alone(team, registry):
    image = registry.image()
    assert team.refusal(image)["code"] == "no_seal"
    team.attach(image)
    found = team.verify("--image", image.replace("@", ":any@"), "--json").json
    assert found["verified"]
    assert [(each["service"], each["version"]) for each in found["images"]] == [("shop", "1.4.0")]
    assert "shop@1.4.0" in team.verify("--image", image, "--release", "shop").out
    assert team.refusal(image, "--release", "shop@2")["code"] == "wrong_release"


def test_stock_cosign_verifies_it(team, registry, tmp_path):
    image, unsealed = registry.image(), registry.image()
    team.attach(image, flags=["--whole"])
    (tmp_path / "seal.pub").write_text(team.sealer.key.public.pem)
    words = [program("cosign"), "verify-attestation", "--key", tmp_path / "seal.pub"]
    words += ["--insecure-ignore-tlog", "--type", "https://slsa.dev/verification_summary/v1"]
    ran = [subprocess.run([*words, each], capture_output=True) for each in (image, unsealed)]
    assert [each.returncode == 0 for each in ran] == [True, False], ran[0].stderr


def test_several_seals_on_one_image_are_told_apart(team, registry):
    image = registry.image()
    team.attach(image, sealer=Sealer())
    assert team.refusal(image)["code"] == "key_untrusted"
    team.attach(image, environment="staging")
    refusal = team.refusal(image)
    assert (refusal["code"], "'staging'" in refusal["error"]) == ("wrong_release", True)
    assert team.verify("--image", image, "--env", "staging").code == 0
    team.attach(image)
    assert team.verify("--image", image).code == 0
    team.export(revocations=(revoked(),))
    refusal = team.refusal(image)
    assert (refusal["code"], "it leaks" in refusal["error"]) == ("release_revoked", True)
    # The same image ships again in a release that stands.
    team.attach(image, version="1.4.1", time="2031-06-29T00:00:00Z")
    assert "shop@1.4.1" in team.verify("--image", image).out


def test_a_seal_that_was_put_beside_another_image_covers_nothing(team, fake):
    sealed, other = fake.image(), fake.image()
    team.attach(sealed)
    listing = fake.http.get(fake.url("shop", f"referrers/{sealed.partition('@')[2]}")).json()
    moved = json.loads(fake.fetch("shop", listing["manifests"][0]["digest"]))
    moved["subject"]["digest"] = other.partition("@")[2]
    fake.manifest("shop", moved)
    assert team.refusal(other)["code"] == "wrong_release"
    moved["annotations"]["shipseal.index"] = sealed.partition("@")[2]
    fake.manifest("shop", moved)
    assert team.refusal(other)["code"] == "wrong_release"


def test_a_sealed_file_with_an_images_digest_is_no_sealed_image(team, fake):
    image, other = fake.image(), fake.image()
    seal = team.seal(other, files=[Artifact("manifest.json.bak", "file", image[-64:], 1)])
    assert cli.run("attach", seal, "--image", image, "--json").json["code"] == "no_image"


def test_a_copy_verifies_against_the_seals_file_with_no_network(team):
    digest = "sha256:" + "a" * 64
    seal = team.seal(f"registry.example.org/shop@{digest}")
    copy = f"mirror.example.org/cache/shop@{digest}"
    assert team.verify(seal, "--release", "shop", "--image", copy).code == 0
    other = team.verify(seal, "--release", "shop", "--image", copy[:-1] + "b", "--offline")
    assert (other.code, "folder" in other.err) == (1, False)


def test_a_copy_verifies_once_its_seal_is_attached_or_copied(team, docker_registry, fake):
    image, copy = docker_registry.image(text="same"), fake.image("mirror/shop", text="same")
    seal = team.attach(image)
    assert "--image" in team.refusal(copy)["remedy"]
    assert cli.run("attach", seal, "--image", copy).code == 0
    assert team.verify("--image", copy).code == 0
    by_oras = f"{docker_registry.host}/copied"
    words = [program("oras"), "cp", "-r", "--from-plain-http", "--to-plain-http", image, by_oras]
    subprocess.run(words, check=True, capture_output=True)
    assert team.verify("--image", f"{by_oras}@{image.partition('@')[2]}").code == 0


def test_one_platform_of_a_sealed_index_verifies(team, registry):
    index, (amd64, arm64) = registry.index()
    seal, stranger = team.attach(index), registry.image()
    found = team.verify("--image", arm64, "--image", index, "--json").json
    assert [each.get("index") for each in found["images"]] == [index.partition("@")[2], None]
    in_hand = (seal, "--release", "shop", "--json", "--image")
    assert team.verify(*in_hand, amd64).json["compared"] == 1
    assert team.verify(*in_hand, stranger).json["changed"] == [index.partition("@")[0]]
    assert team.verify(*in_hand, amd64, "--offline").code == 1


def test_only_whole_discloses_the_inventory_and_allows_a_replay(team, fake):
    image = fake.image("private")
    seal = team.attach(image)
    assert seal.read_bytes() not in fake.blobs.values()
    assert team.refusal(image, "--replay")["code"] == "seal_not_whole"
    assert cli.run("attach", seal, "--whole").code == 0
    assert seal.read_bytes() in fake.blobs.values()
    assert team.verify("--image", image, "--replay", "--json").json["replayed"]
    # This policy asks for a report that the seal does not hold.
    failing = fake.image()
    team.attach(failing, policy=b"[coverage]\nmin_lines = 80\n", flags=["--whole"])
    assert team.refusal(failing, "--replay")["code"] == "replay_differs"


def test_attaching_keeps_what_others_listed_and_adds_nothing_twice(team, docker_registry, tmp_path):
    image = docker_registry.image()
    (tmp_path / "notes.txt").write_text("theirs")
    words = [program("oras"), "attach", "--plain-http", "--artifact-type", "text/x-notes"]
    subprocess.run([*words, image, "notes.txt"], cwd=tmp_path, check=True, capture_output=True)
    [theirs] = json.loads(docker_registry.fetch("shop", referrers_tag(image)))["manifests"]
    assert cli.run("attach", team.attach(image)).code == 0
    listed = json.loads(docker_registry.fetch("shop", referrers_tag(image)))["manifests"]
    assert (len(listed), listed[0]) == (2, theirs)


def test_two_jobs_that_attach_at_once_lose_no_seal(team, docker_registry):
    image, environments = docker_registry.image(), ("production", "staging")
    seals = [team.seal(image, environment=each) for each in environments]
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(shipseal.attach, seals)) == [(image,)] * 2
    for each in environments:
        assert shipseal.verify_images(image, trust=team.trust, environment=each)[image].version


def test_an_image_under_the_referrers_tag_is_not_replaced(team, docker_registry):
    image = docker_registry.image()
    squatter = docker_registry.image(tag=referrers_tag(image))
    assert cli.run("attach", team.seal(image), "--json").json["code"] == "bad_registry_reply"
    assert docker_registry.fetch("shop", referrers_tag(image)) == docker_registry.fetch(
        "shop", squatter.partition("@")[2]
    )


def test_a_release_of_very_many_files_still_names_its_image(team, fake):
    image = fake.image()
    team.attach(image, files=[Artifact(f"f{n}", "file", "0" * 64, 1) for n in range(1100)])
    assert team.verify("--image", image).code == 0


def test_what_cannot_be_attached_is_named(team, fake):
    absent = f"{fake.host}/shop@sha256:{'0' * 64}"
    for seal, code in ((team.seal(), "no_image"), (team.seal(absent), "image_not_found")):
        result = cli.run("attach", seal, "--json")
        assert (result.code, result.json["code"]) == (2, code)


@pytest.mark.parametrize("flags", [(), ("--image", "shop:1"), ("--seal-only",), ("--image", "")])
def test_verify_needs_a_seal_or_an_image_by_its_digest(team, flags):
    assert team.verify(*flags).code == 2


def test_a_review_resolves_a_tag_once_and_attaches(anywhere, fake):
    image, release = fake.image(tag="1.4"), f"{anywhere.service()}@1.4"
    tagged = f"{fake.host}/shop:1.4"
    trust = anywhere.trust_file()
    anywhere.ok("key", "rotate")
    flags = (*anywhere.build().flags, "--image", tagged, "--attach")
    fake.seen.clear()
    result = anywhere.run("review", release, *flags, "--json")
    assert result.json["attached"] == [{"image": image, "platforms": 0}], result.err
    assert (fake.asked("manifests/1.4"), tagged in result.err, image in result.err) == (
        1,
        True,
        True,
    )
    # The trust file is older than the key, and the reviewer knows more than the trust file.
    check = ("verify", "--image", image, "--trust", trust)
    assert anywhere.run(*check).code == 0
    anywhere.ok("revoke", release, "--reason", "broken")
    assert anywhere.run(*check).code == (1 if anywhere.reviewer else 0)


@pytest.mark.parametrize("reference", ["shop:1.4", "team/shop:1.4", "127.0.0.1:1/shop"])
def test_a_review_guesses_neither_a_registry_nor_a_tag(embedded, reference):
    result = embedded.run(
        "review", "shop@1", *embedded.build().flags, "--image", reference, "--json"
    )
    assert (result.code, result.json["code"]) == (2, "image_not_pinned")


def test_a_seal_that_cannot_be_attached_is_kept(embedded, fake):
    release, image = f"{embedded.service()}@1", fake.image()
    fake.interfere = lambda request: Response(None, 403) if request.method == "PUT" else None
    flags = (*embedded.build().flags, "--image", image, "--attach", "--out", "kept.seal")
    result = embedded.run("review", release, *flags, "--json")
    assert failure_of(result) == (5, "registry_denied")
    assert "shipseal attach kept.seal" in result.err
    assert (embedded.folder / "kept.seal").exists()


def scanned(gate, image):
    """A build with a clean Trivy report on this image."""
    build = gate.build(components={"click": "8.2.0"})
    packages = [{"Name": "click", "Version": "8.2.0"}]
    scan = {"SchemaVersion": 2, "ArtifactName": image, "ArtifactType": "container_image"}
    scan["Metadata"] = {"RepoDigests": [image]}
    scan["Results"] = [{"Class": "lang-pkgs", "Type": "python-pkg", "Packages": packages}]
    (build.reports / "trivy.json").write_text(json.dumps(scan))
    return build


def test_a_scan_of_an_older_digest_is_not_taken_for_a_platform(anywhere, fake):
    older = fake.image()
    index, (platform, _) = fake.index(tag="2")
    service = anywhere.service("[vulnerabilities]\n")

    def review(target, *image):
        flags = scanned(anywhere, target).flags
        return anywhere.run("review", f"{service}@1", *flags, "--image", *image)

    for image in ((f"{fake.host}/shop:2",), (index, "--attach"), (index,)):
        stale = review(older, *image)
        assert (stale.code, "trivy.json is about" in stale.out) == (3, True)
    assert review(platform, index).code == 0
    (found,) = anywhere.run("find", platform, "--service", service, "--json").json["releases"]
    assert [each["certain"] for each in found["matches"]] == [True]
    seal = f"{service}-1-production.seal"
    flags = ("--seal-only", "--replay", "--release", service, "--trust", anywhere.trust_file())
    assert anywhere.run("verify", seal, *flags).code == 0


def test_without_the_registry_only_a_scan_of_the_released_digest_passes(embedded, fake):
    index, (platform, _) = fake.index()
    release, asked = f"{embedded.service('[vulnerabilities]')}@1", []
    fake.interfere = lambda request: asked.append(request) or Response(None, 403)
    policy = embedded.folder / "scan.toml"
    policy.write_text("[vulnerabilities]")

    for target, code in ((index, 0), (platform, 3)):
        flags = (*scanned(embedded, target).flags, "--image", index)
        assert embedded.run("check", *flags, "--policy", policy).code == code
    assert not asked
    unproved = embedded.run("review", release, *flags)
    assert (unproved.code, "--platform" in unproved.out, index in unproved.err) == (3, True, True)
    asked.clear()
    proved = embedded.run("review", release, *scanned(embedded, index).flags, "--image", index)
    assert (proved.code, asked) == (0, [])


def test_a_platform_may_be_scanned_in_another_part_than_the_index_is_recorded_in(embedded, fake):
    index, (platform, _) = fake.index()
    build = (f"{embedded.service('[vulnerabilities]')}@1", "--build", "7", "--part")
    embedded.ok("record", *build, "1/2", *scanned(embedded, platform).flags)
    assert embedded.run("review", *build, "2/2", "--image", index).code == 0


def test_a_registry_that_is_down_is_waited_for_once(embedded, fake):
    images = [word for name in ("shop", "web") for word in ("--image", fake.image(name))]
    fake.seen.clear()
    fake.interfere = lambda request: Response(None, 503, {"retry-after": "60"})
    embedded.ok("record", f"{embedded.service()}@1", "--build", "7", "--part", "1/2", *images)
    assert len(fake.seen) == 1


def test_an_index_is_pulled_once(embedded, fake):
    fake.index(tag="once")
    fake.seen.clear()
    flags = (*embedded.build().flags, "--image", f"{fake.host}/shop:once")
    embedded.ok("record", f"{embedded.service()}@1", *flags)
    assert fake.asked("/manifests/") == 1
