"""The manual's commands and code run as they are shown, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support import JAXLIB, ROOT, python, write, xladiff

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHOWN_RELEASE = "0.12.2"  # the jax whose output the manual shows
COMMANDS = """xladiff() { python -m xladiff "$@"; }
pytest() { PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -p xladiff.pytest_plugin "$@"; }
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def install_plugin(page, folder):
    """The one that a page spells out, if it does."""
    for code in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", code):
            write(folder / name[1], code)
            group, entry = next(text for text in blocks(page, "toml") if "entry-points" in text).splitlines()
            write(folder / "toy-1.dist-info" / "METADATA", "Name: toy\nVersion: 1\n")
            points = re.sub('project.entry-points.|"', "", f"{group}\n{entry}\n")
            write(folder / "toy-1.dist-info" / "entry_points.txt", points)


def run_shown(command):
    """A command that needs no shell runs in this process, whose workers stay warm for the next."""
    program, *words = shlex.split(command, comments=True)
    if program == "xladiff" and words[0] != "capture" and not re.search(r"[<>|&;$*]", command):
        outcome = xladiff(*words)
        return outcome.status, outcome.out + outcome.err
    done = subprocess.run(["bash", "-c", COMMANDS + command], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_what_a_page_shows_runs(page, tmp_path, monkeypatch):
    for name in ("corpora", "golden", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "xla_run.py").symlink_to(ROOT / "xla_run.py")
    install_plugin(page, tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=":")
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{tmp_path / 'site'}")
    for code in blocks(page, "python"):
        outcome = python("-c", code)
        assert outcome.status == 0, outcome.err
    for step in re.split(r"^\$ ", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.splitlines()
        if command.startswith("xladiff tour"):  # it has a test of its own
            continue
        (status, printed), wanted = run_shown(command), re.search(r"# exits (\d)", command)
        assert status == (int(wanted[1]) if wanted else 0), f"{command}\n{printed}"
        if JAXLIB == SHOWN_RELEASE:
            assert set(shown) - {"..."} <= set(printed.splitlines()), f"{command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])


def test_each_finding_of_the_corpus_is_listed_once_and_counted():
    _, wrong, crashes, *_ = (ROOT / "docs" / "findings.md").read_text().split("\n## ")
    wrong, crashes = (re.findall(r"^\| (`.*?`) \|", each, re.MULTILINE) for each in (wrong, crashes))
    listed = re.findall(r"[\w-]+", " ".join(wrong + crashes))
    assert len(set(listed)) == len(listed) and all(any(ROOT.glob(f"corpora/*/{name}")) for name in listed)
    assert set(listed) >= {path.name for path in (ROOT / "corpora" / "fuzz").iterdir()}
    assert f"{len(wrong)} distinct wrong-code bugs and {len(crashes)} crashes" in PAGES[0].read_text()
