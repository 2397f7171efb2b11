"""Ctrl-C at the worst moment, while a case is being written, loses nothing and ends the command."""

import json
import signal

import pytest

from tests.support import ROOT, add_case, python, started, takes_long, xladiff

pytestmark = pytest.mark.usefixtures("_faulty_backend")

# The pause lets the main thread act on the signal before the writer goes on.
INTERRUPTED_WRITER = """
import os, signal, sys, threading, time
from xladiff.__main__ import main
from xladiff.report.bug_reports import folder as bug_report

def interrupt_once(reduction, write=bug_report.repro_script):
    bug_report.repro_script = write
    threading.Thread(target=time.sleep, args=[1000], daemon=False).start()  # a long computation
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(0.5)
    return write(reduction)

bug_report.repro_script = interrupt_once
main(sys.argv[1:])
"""


def interrupted(*words):
    outcome = python("-c", INTERRUPTED_WRITER, *words, "--json", cwd=ROOT, timeout=100)
    assert "Traceback" not in outcome.err
    return outcome


@pytest.mark.slow
def test_fuzz_finishes_the_finding_in_hand(tmp_path):
    options = ("-bfaulty+fault=SIGABRT", "-j1", "--pack", 1, "--seconds", 200)  # one job has one in hand
    outcome = interrupted("fuzz", *options, "-o", tmp_path)
    assert outcome.status == 1
    assert [finding["case"] for finding in outcome.json["findings"]] == list(map(str, tmp_path.iterdir()))
    assert xladiff("sweep", tmp_path, "--json").statuses == ["exact"]


@pytest.mark.slow
def test_reduce_keeps_its_first_case(tmp_path):
    small = tmp_path / "out" / "small"
    outcome = interrupted("reduce", add_case(tmp_path / "a"), "-bfaulty+fault=wrong", "-o", small)
    assert (outcome.status, outcome.json["ops"]) == (0, 1)
    assert list(small.parent.iterdir()) == [small]
    assert xladiff("sweep", small, "-bfaulty+fault=wrong", "--json").statuses == ["differs"]


@pytest.mark.slow
@takes_long
def test_conform_reports_the_cells_that_it_finished():
    with started("conform", "--type", "f32,i32", "--json") as process:
        assert "cells" in next(line for line in process.stderr if not line.startswith("left out"))
        process.send_signal(signal.SIGINT)
        cells = json.loads(process.stdout.read())["cells"]
        assert process.wait(60) == 130
    assert {"exact", "skipped"} <= {cell["status"] for cell in cells}
