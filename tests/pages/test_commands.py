"""`shipseal find` and `shipseal ui`, and the pages as the real services serve them."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest

from tests.pages.browser import chromium, press
from tests.pages.office import form, next_page, npm, plain_client
from tests.support import cli
from tests.support.builds import APPROVAL_POLICY
from tests.support.codes import failure_of
from tests.support.deployment import embedded, served


@pytest.mark.sqlite_only
def test_find_and_the_pages_list_every_release_however_many_pages_it_takes(office):
    office.policy("[tests]")
    for number in range(102):
        office.review(f"web@{number}", [npm("quill"), npm(f"only-{number}")])
    every = [str(number) for number in reversed(range(102))]
    client = office.client("approver")
    for place in ("/find?text=quill", "/services/web", "/reviews"):
        versions = []
        while place:
            page = client.get(place)
            versions += re.findall(r'class="release"[^>]*>web (\d+)<', page.text)
            place = next_page(page)
        assert versions == every
    found = cli.run("find", "quill", "--json").json
    assert [each["version"] for each in found["releases"]] == every
    assert found["searched"] == 102
    heading, row, total = cli.run("find", "only-7").out.splitlines()
    assert (heading.split()[-1], row.split()[-1]) == ("HAS", "pkg:npm/only-7@1.0.0")
    assert total == "Found in 1 of 102 sealed releases."
    assert cli.run("find", "quill", "--env", "qa").code == 2


@pytest.mark.parametrize(
    ("words", "settings", "code", "said"),
    [
        (("find", ""), {}, "usage", "nothing"),
        (("find", "quill@^1"), {}, "invalid_query", "wildcard"),
        (("ui", "shop@9"), {}, "not_found", "shop@9"),
        (("ui",), {"SHIPSEAL_TOKEN": "a.b.c"}, "invalid", "own key"),
    ],
)
def test_wrong_usage_is_explained(words, settings, code, said):
    result = cli.run(*words, env=settings)
    assert (result.code, result.out) == (2, "")
    assert said in result.err
    assert failure_of(cli.run(*words, "--json", env=settings)) == (2, code)


@contextmanager
def started(deployment, *words, who="owner"):
    settings = {name: str(value) for name, value in deployment.settings(who).items() if value}
    with subprocess.Popen(
        [sys.executable, "-m", "shipseal", *map(str, words)],
        cwd=deployment.folder,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_ui_serves_an_embedded_home_until_it_is_interrupted(tmp_path):
    with embedded(tmp_path) as deployment:
        approver = deployment.identity("person", "approve")
        release = f"{deployment.service(APPROVAL_POLICY)}@1.0.0"
        assert deployment.run("review", release, *deployment.build().flags).code == 4
        with started(deployment, "ui", release, who=approver) as ui:
            link = httpx2.URL(ui.stdout.readline().strip())
            origin = f"http://127.0.0.1:{link.port}"
            client = plain_client(headers={"origin": origin}, follow_redirects=True)
            page = client.post(link.copy_with(query=None), data=form(client.get(link)))
            client.post(page.url, data=form(page) | {"decision": "approve"})
            assert deployment.ok("show", release)["state"] == "sealed"

            as_bearer = {"authorization": f"Bearer {link.params['token']}"}
            for headers in ({}, as_bearer):
                assert client.get(f"{origin}/api/find?text=a", headers=headers).status_code == 401
            second = deployment.run("ui", "--port", link.port, "--json")
            assert failure_of(second) == (5, "unavailable")
            assert f"port {link.port} " in second.json["error"]
            ui.send_signal(signal.SIGINT)
            assert ui.wait(60) == 0


def test_a_waiting_pipeline_goes_on_once_it_is_approved_in_the_browser(tmp_path):
    with served(tmp_path) as deployment:
        approver = deployment.identity("person", "approve")
        release, build = f"{deployment.service(APPROVAL_POLICY)}@1.0.0", deployment.build()
        words = ("review", release, *build.flags, "--wait", "--out", "app.seal", "--json")
        with started(deployment, *words) as pipeline:
            assert any("approv" in line for line in pipeline.stderr)
            link = deployment.ok("ui", release, who=approver)["link"]
            with chromium() as browser:
                page = browser.new_page()
                page.goto(link)
                press(page, f"Continue as {approver}")
                press(page, "Approve")
            assert json.loads(pipeline.communicate(timeout=60)[0])["state"] == "sealed"
        trust = ("--trust", deployment.trust_file(), "--release", release)
        assert deployment.ok("verify", "app.seal", build.dist, *trust)["verified"]
