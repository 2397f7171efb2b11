"""The HTML pages, in a real browser."""

import importlib.util
import shutil

import numpy as np
import pytest
from jaxlib.mlir.dialects import stablehlo

from tests.support import CASES, add_case, needs, xladiff
from xladiff import audit
from xladiff.base import compare_output
from xladiff.model import Status, Verdict
from xladiff.report import pages

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = "gpu quic background-networking component-update sync"
DIVIDE = CASES / "bugs" / "divide-by-constant"
MARKUP = '<img src=x onerror="alert(1)"><script>alert(2)'

pytestmark = needs(CHROMIUM and importlib.util.find_spec("playwright"), "Chromium and playwright")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = [f"--disable-{name}" for name in OFFLINE.split()]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def opened(browser):
    """Opens a file, and fails the test if the page fetches anything, alerts or throws."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    yield lambda path: page.goto(path.as_uri()) and page
    page.close()
    assert not trouble


def shown(page):
    return page.locator("#matrix tbody tr:not([hidden]) > th").all_text_contents()


@pytest.mark.slow
def test_a_sweep_is_a_matrix_with_filters_and_details(opened, tmp_path):
    corpus = tmp_path / "corpus"
    add_case(corpus / "fine")
    hostile = shutil.copytree(DIVIDE, corpus / MARKUP)
    with (hostile / "model.mlir").open("a") as module:
        module.write("// </template></script><script>alert(3)</script>\n")
    assert xladiff("sweep", corpus, "-bcpu", "-binterpreter", "--html", tmp_path / "page.html").status == 1
    page = opened(tmp_path / "page.html")
    assert shown(page) == [str(hostile), str(corpus / "fine")]
    details = page.locator("#details")
    assert "stablehlo.divide" in details.locator("mark").inner_text()
    assert "alert(3)" in details.locator(".module").inner_text()
    assert "xladiff sweep" in details.locator(".command").inner_text()
    assert details.locator(".map path").first.get_attribute("d")
    assert details.locator(".histogram tr").nth(1).locator("span").bounding_box()["width"] > 100
    page.select_option("#status", "differs")
    assert shown(page) == [str(hostile)]
    page.select_option("#backend", label="interpreter")
    assert shown(page) == []
    page.select_option("#status", "")
    page.fill("#search", "FINE")
    assert shown(page) == [str(corpus / "fine")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [("explain",), ("diff", "-bcpu", "-binterpreter"), ("bench", "--iterations", 5)],
    ids=lambda w: w[0],
)
def test_the_other_pages_show_the_failure_at_once(words, opened, tmp_path):
    assert xladiff(*words, DIVIDE, "--html", tmp_path / "page.html").status == 1
    details = opened(tmp_path / "page.html").locator("#details")
    assert "reciprocal" in details.inner_text()
    assert f"xladiff {words[0]}" in details.locator(".command").inner_text()
    assert details.locator("mark").is_visible() and details.locator(".map").is_visible()


@pytest.mark.slow
@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "bytecode"])
def test_the_module_is_shown_as_text_in_any_form(form, opened, tmp_path):
    module = shutil.copytree(DIVIDE, tmp_path / "case") / "model.mlir"
    text = module.read_text()
    module.write_bytes(as_artifact(text) if form == "bytecode" else text.encode(form))
    assert xladiff("explain", module.parent, "--html", tmp_path / "page.html").status == 1
    assert "stablehlo.divide" in opened(tmp_path / "page.html").locator("#details mark").inner_text()


def as_artifact(text):
    return stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version())


@pytest.mark.slow
def test_ten_thousand_cases(opened, tmp_path):
    outputs = (compare_output(np.int32([1, 2]), np.int32([1, 3])),)
    verdicts = [
        Verdict(f"case-{number:05}", backend, Status.EXACT)
        if number % 10
        else Verdict(f"case-{number:05}", backend, Status.DIFFERS, "it differs", outputs=outputs)
        for number in range(10_000)
        for backend in ("cpu", "iree")
    ]
    pages.write_sweep(tmp_path / "page.html", verdicts, {})
    assert (tmp_path / "page.html").stat().st_size < 5 << 20
    page = opened(tmp_path / "page.html")
    assert (len(shown(page)), page.inner_text("#count")) == (500, "10,000 of 10,000 cases")
    page.click("#more")
    assert len(shown(page)) == 2000
    page.fill("#search", "case-0999")
    assert len(shown(page)) == 10
    page.locator("#matrix tbody tr:not([hidden]) button").last.click()
    assert page.inner_text("#details h2") == "case-09990 on iree"


@pytest.mark.slow
@pytest.mark.usefixtures("_faulty_backend")
def test_an_audit_shows_its_fault_above_the_bound_and_a_click_shows_an_op(opened, tmp_path):
    case = shutil.copytree(CASES / "bugs" / "fused-multiply-add", tmp_path / MARKUP)
    backend = "planted+fault=negated-row+op=multiply"
    assert xladiff("audit", case, "-b", backend, "--html", tmp_path / "page.html").status == 1
    page = opened(tmp_path / "page.html")
    assert (
        page.locator("#chart i.fault").bounding_box()["y"] < page.locator(".bound").bounding_box()["y"] - 20
    )
    assert "stablehlo.multiply" in page.locator("#op h2").inner_text()
    page.locator("#chart i").last.click()
    assert f"stablehlo.add at {case}" in page.locator("#op h2").inner_text()


@pytest.mark.slow
def test_an_audit_draws_the_right_digits_and_opens_at_the_line_that_loses_them(opened, tmp_path):
    def gap(x):
        return np.float32(1e3) * ((x * x + 1) - 1)  # <b>

    (tmp_path / "page.html").write_text(audit(gap, np.float32([1e-4, 2e-4, 3e-4]))._page())
    page = opened(tmp_path / "page.html")
    sound, unstable = (page.locator(f"#digits i.{tone}").first for tone in ("sound", "unstable"))
    assert unstable.bounding_box()["y"] > sound.bounding_box()["y"] + 100
    assert page.locator("#op .source").inner_text().endswith("- 1)  # <b>")
    assert "cancellation" in page.locator("#op").inner_text()
    sound.click()
    assert "stablehlo.multiply" in page.locator("#op h2").inner_text()


@pytest.mark.slow
def test_a_kernels_page_shows_the_failure_first_and_fits_a_narrow_window(opened, tmp_path):
    kernels = """
import xladiff

@xladiff.kernel(reference=lambda x: x, inputs=["32x64xf32"], library="numpy", configs=[{"n": 32}, {"n": 24}])
def copy(x, n):
    y = x.copy()
    y[n:] = 7
    return y
"""
    (tmp_path / "kernels.py").write_text(kernels)
    assert xladiff("verify", tmp_path / "kernels.py", "--html", tmp_path / "page.html").status == 1
    page = opened(tmp_path / "page.html")
    assert page.locator("section > p > b").all_text_contents() == ["differs", "exact"]
    whole, wrong = (page.locator(each).first.bounding_box() for each in (".map", ".map path"))
    assert wrong["height"] / whole["height"] == pytest.approx(1 / 4, abs=0.02)
    assert wrong["y"] > whole["y"] + whole["height"] / 2
    page.set_viewport_size({"width": 360, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
