"""The real page, in one server and one headless Chromium."""

import io
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.classroom import own_file

import simlab as sl
from simlab.experiment.catalogue import names

pytest.importorskip("marimo", reason="the classroom needs marimo")
playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
expect = playwright.expect

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = "gpu quic background-networking component-update sync"
PATIENCE = 60_000  # milliseconds; for a loaded machine, since speed is the benchmark's business

# The command, with a line in its log for any connection or look-up that it starts.
WATCHED = """
import sys
from simlab.cli.main import main
outward = ("socket.connect", "socket.getaddrinfo", "urllib.Request")
sys.addaudithook(lambda event, details: event in outward and print(event, details, file=sys.stderr))
main()
"""

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH: install it to test the classroom's page"),
    pytest.mark.xdist_group("classroom"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classroom")
    command = [sys.executable, "-c", WATCHED, "classroom", "--headless", "--port", "0"]
    with (
        open(folder / "log", "w") as log,
        open(folder / "log") as reader,
        subprocess.Popen(
            [*command, *names(), own_file(folder)], stdout=subprocess.PIPE, stderr=log, text=True, cwd=folder
        ) as server,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            assert address, (folder / "log").read_text()
            yield SimpleNamespace(address=address[0], log=reader)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def visit(served):
    with playwright.sync_playwright() as driver:
        flags = ["--no-first-run", *(f"--disable-{each}" for each in QUIET.split())]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags)
        page, trouble = browser.new_page(viewport={"width": 1280, "height": 720}), []
        own = (served.address, served.address.replace("http", "ws"), "data:", "blob:")
        for event in ("request", "websocket"):
            page.on(event, lambda request: request.url.startswith(own) or trouble.append(request.url))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.set_default_timeout(PATIENCE)
        expect.set_options(timeout=PATIENCE)
        page.goto(served.address + "?show=my_own.py")
        expect(page.locator(".heading h1")).to_contain_text("worth $5")
        yield page, trouble
        browser.close()


@pytest.fixture
def page(visit, served):
    """After every test: no outside request, and no error in the browser or the server."""
    page, trouble = visit
    yield page
    seen, trouble[:] = list(trouble), []
    assert not seen
    assert not [line for line in served.log if "compiling" not in line]  # the lines that are new


def open_demonstration(page, name, question):
    menu = page.locator("aside .menu select")
    if menu.input_value() == name:  # start afresh
        menu.select_option(next(each for each in names() if each != name))
        expect(page.locator(".heading h1")).not_to_have_text(question)
    menu.select_option(name)
    expect(page.locator(".heading h1")).to_have_text(question)
    expect(page.locator(".prediction")).to_be_visible()
    expect(page.locator(".lesson")).to_have_count(0)
    expect(page.locator(".slide img")).to_have_attribute("alt", re.compile(f"^{name}:"))


def changes_figure(page, action):
    before = page.locator(".slide img").get_attribute("src")
    action()
    changed = "before => (document.querySelector('.slide img')?.src ?? before) != before"
    page.wait_for_function(changed, arg=before)


def reveal(page):
    changes_figure(page, page.get_by_role("button", name="Reveal").click)


def slider_of_the_data(experiment):
    """The label of the first slider that changes the picture of one sample."""
    sliders = {name: each for name, each in experiment.settings.items() if not each.choices}
    return next(each.label for name, each in sliders.items() if name != "points")  # those are only fitted


def saved(page, label):
    with page.expect_download() as download:
        page.locator("aside .buttons").get_by_text(label, exact=True).click()
    return Path(download.value.path()).read_bytes()


@pytest.mark.parametrize("name", names())
def test_every_demonstration_reveals_and_follows_a_slider(page, name):
    experiment = sl.load_experiment(name)
    open_demonstration(page, name, experiment.question)
    assert experiment.title not in page.locator("#App").inner_text()
    reveal(page)
    expect(page.locator(".lesson h2")).to_have_text(experiment.title)
    assert page.locator(".heading math").count() >= bool(experiment.model)

    slider = page.get_by_role("group", name=slider_of_the_data(experiment), exact=True).get_by_role("slider")
    at_top = slider.get_attribute("aria-valuenow") == slider.get_attribute("aria-valuemax")
    changes_figure(page, lambda: slider.press("ArrowLeft" if at_top else "ArrowRight"))
    for part in ("aside .settings", "aside .buttons", ".slide img", ".sentence"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_samples_pile_up_and_the_files_match_the_screen(page, tmp_path, monkeypatch):
    experiment = sl.load_experiment("beta-attenuation")
    open_demonstration(page, experiment.name, experiment.question)
    reveal(page)
    changes_figure(page, page.get_by_role("button", name="Strong frailty").click)
    changes_figure(page, page.get_by_role("button", name="New sample").click)
    page.get_by_text("200 samples").click()
    expect(page.locator(".progress")).to_contain_text("200 of 200")
    expect(page.locator(".verdicts li").first).to_contain_text("holds")

    monkeypatch.chdir(tmp_path)
    Path("view.py").write_bytes(saved(page, "Script"))
    script = runpy.run_path("view.py")
    assert script["experiment"].cells[0]["variance"] == 3
    mean = script["results"].select("Cox", "x").summary()["mean"].item()
    expect(page.locator(".sentence")).to_contain_text(f"Too low on average: Cox ({mean:.2f})")
    sample = pd.read_csv(io.BytesIO(saved(page, "CSV")))
    np.testing.assert_allclose(sample["time"], script["study"].sample(0, seed=2).time)
    assert saved(page, "Figure").startswith(b"%PDF")


def test_a_control_interrupts_the_piling(page):
    experiment = sl.load_experiment("beta-attenuation")
    open_demonstration(page, experiment.name, experiment.question)
    reveal(page)
    changes_figure(page, page.get_by_role("button", name="Large sample").click)
    page.get_by_text("1,000 samples").click()
    expect(page.locator(".progress")).to_contain_text(re.compile(r"\b\d{2,3} of 1,000"))
    page.get_by_text("One sample").click()
    expect(page.locator(".sentence")).to_contain_text("Of 5,000 spells")
    page.wait_for_timeout(1000)
    expect(page.locator(".progress")).to_have_count(0, timeout=1)


def test_a_lecturers_own_file_keeps_its_labels_as_text(page):
    open_demonstration(page, "my_own.py", "Is <b>this</b> worth $5 or $10?")
    expect(page.locator("aside .settings")).to_contain_text("<i>β</i>")
    changes_figure(page, page.get_by_role("button", name="*Big* <u>one</u>").click)
    reveal(page)
    page.get_by_text("Its estimates").click()
    expect(page.locator(".sentence")).to_contain_text("The truth is 2.00")
    page.get_by_text("Estimators").click()
    changes_figure(page, page.locator(".picker").get_by_text("=Cox $a$").click)
    expect(page.locator(".sentence")).not_to_contain_text("Cox")
    page.get_by_role("slider").first.press("Home")
    expect(page.locator(".trouble")).to_contain_text("Beta is too low for this design.")


def test_the_server_refuses_other_sites_and_runs_no_code(page, served):
    assert "default-src 'self'" in page.request.get(served.address).headers["content-security-policy"]
    assert page.request.get(served.address, headers={"Origin": "http://other.invalid"}).status == 403
    assert not page.request.post(served.address + "api/kernel/run", data={"cellIds": [], "codes": []}).ok
