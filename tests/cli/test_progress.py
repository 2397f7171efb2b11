"""Long work says where it is, and an interrupted sweep says what it has."""

import json
import signal

import pytest

from tests.support import add_case, started, xladiff

pytestmark = [pytest.mark.usefixtures("_faulty_backend"), pytest.mark.slow]


def test_what_a_worker_reports_shows_with_its_case_and_is_not_taken_for_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr("xladiff.cli.console._SECONDS_BETWEEN_LINES", 0)  # or the test would take 10 s
    outcome = xladiff("sweep", add_case(tmp_path), "-bfaulty+fault=hang", "--timeout", 1.5, "--json")
    assert f"{tmp_path}: step 1 of 2\n" in outcome.err
    assert outcome.result["message"] == "faulty was still running after 1.5 s"


def test_an_interrupted_sweep_prints_what_it_has(tmp_path):
    words = add_case(tmp_path / "a"), "-bcpu", "-bfaulty+fault=hang", "-j2", "--junit", tmp_path / "junit.xml"
    with started("sweep", *words, "--verbose", "--json") as process:
        assert process.stderr.readline().startswith("exact")
        process.send_signal(signal.SIGINT)
        results = json.loads(process.stdout.read())["results"]
        assert process.wait(60) == 130 and "--resume goes on" in process.stderr.read()
    assert [result["status"] for result in results] == ["exact", "skipped"]
    assert not (tmp_path / "junit.xml").exists()
