"""No compiler takes the harness down, or gets a wrong verdict by how it fails."""

import contextlib
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support import add_case, is_gone, started, wait_for, xladiff

pytestmark = pytest.mark.usefixtures("_faulty_backend")


def check(add, fault, *options):
    return xladiff(
        "check",
        "--json",
        *options,
        f"faulty+fault={fault}",
        add,
        "main",
        "4xi32=1",
        "4xi32=2",
        "--",
        "4xi32=3",
    )


@pytest.mark.parametrize(
    ("fault", "status", "exit_status", "words"),
    [
        ("SIGSEGV", "crash", 3, "SIGSEGV while running: my last words"),
        ("SIGABRT", "crash", 3, "SIGABRT while running: my last words"),
        ("SIGKILL", "crash", 3, "SIGKILL"),
        ("exit", "crash", 3, "exited with status 0"),
        ("reject", "compile-error", 3, "no such op"),
        ("unsupported", "unsupported", 3, "it has no adder"),
        ("wrong", "differs", 1, "4 of 4"),
        ("nothing", "differs", 1, "0 outputs"),
        ("twice", "differs", 1, "2 outputs"),
        ("wide", "differs", 1, "4xi64"),
        ("flat", "differs", 1, "1xi32"),
    ],
)
def test_a_fault_becomes_the_verdict_and_the_next_run_is_sound(fault, status, exit_status, words, add):
    outcome = check(add, fault)
    assert (outcome.status, outcome.statuses) == (exit_status, [status])
    assert words in outcome.result["message"]
    assert check(add, "chatter").statuses == ["exact"]


def test_a_hang_is_a_timeout(add):
    assert check(add, "hang", "--timeout", 1).statuses == ["timeout"]


@pytest.mark.slow
def test_the_memory_limit_caps_a_worker(add):
    assert "over the memory limit" in check(add, "hog", "--memory-limit", "800M").result["message"]
    assert check(add, "none", "--memory-limit", "800M").status == 0


def test_repeat_tells_nondeterministic_from_differs(add):
    assert check(add, "flaky", "--repeat", 3).statuses == ["nondeterministic"]
    assert check(add, "wrong", "--repeat", 3).statuses == ["differs"]


def test_two_independent_backends_name_the_third(add):
    outcome = xladiff("diff", add, "main", "-bcpu", "-binterpreter", "-bfaulty+fault=wrong", "--json")
    assert (outcome.status, outcome.json["suspects"]) == (1, ["faulty+fault=wrong"])


@pytest.mark.slow
def test_a_crash_beside_agreement_is_no_pass(add):
    outcome = xladiff("diff", add, "main", "-bcpu", "-binterpreter", "-bfaulty+fault=SIGSEGV", "--json")
    assert (outcome.status, outcome.statuses) == (3, ["exact", "exact", "crash"])


def test_unsupported_does_not_fail_a_sweep_unless_nothing_ran(tmp_path):
    assert xladiff("sweep", add_case(tmp_path / "a"), "-bcpu", "-bfaulty+fault=unsupported").status == 3


def test_one_dissent_stops_a_recording(add, tmp_path):
    outcome = xladiff(
        "record", add, "main", "-o", tmp_path / "case", "-bcpu", "-binterpreter", "-bfaulty+fault=wrong"
    )
    assert outcome.status == 1
    assert not (tmp_path / "case").exists()


def test_a_fast_wrong_answer_fails_a_bench(tmp_path):
    outcome = xladiff("bench", add_case(tmp_path / "a"), "-bfaulty+fault=wrong", "--iterations", 5, "--json")
    assert (outcome.status, outcome.result["numerics_passed"], outcome.result["tflops"]) == (1, False, None)


def test_tune_never_picks_other_bits(tmp_path):
    options = ("--option", "fault=wrong", "--option", "fault=SIGSEGV", "--option", "fault=none")
    outcome = xladiff("tune", add_case(tmp_path / "a"), "-bfaulty", *options, "--iterations", 5, "--json")
    assert outcome.statuses == ["exact", "differs", "crash", "exact"]
    assert outcome.json["best"] in ("faulty", "faulty+fault=none")


@pytest.mark.slow
def test_workers_killed_at_random_during_500_runs(tmp_path):
    for number in range(500):
        add_case(tmp_path / f"{number:03}", size=1 + number // 5 % 3, wrong=number % 7 == 0)
    chance, seen, kills = random.Random(0), set(), 0
    with started("sweep", tmp_path, "-j2", "--no-cache", "--json") as sweep, contextlib.ExitStack() as stack:
        printed = stack.enter_context(ThreadPoolExecutor(1)).submit(sweep.communicate)
        while not printed.done():
            with contextlib.suppress(psutil.NoSuchProcess):
                children = sweep.children(recursive=True)
                seen.update(children)
                workers = [child for child in children if child.ppid() != sweep.pid]
                # Now and then a forkserver goes too, with its workers.
                if workers and kills < 60:
                    chance.choice(children if kills % 20 == 5 else workers).kill()
                    kills += 1
            time.sleep(chance.uniform(0.02, 0.15))
    results = json.loads(printed.result()[0])["results"]
    assert [result["case"][-3:] for result in results] == [f"{number:03}" for number in range(500)]
    for number, result in enumerate(results):
        assert result["status"] in ("crash", "differs" if number % 7 == 0 else "exact"), result
    assert 0 < [result["status"] for result in results].count("crash") <= 2 * kills
    wait_for(lambda: all(map(is_gone, seen)), 10)


def test_a_corrupted_heap_is_not_blamed_on_the_next_module(add):
    assert [check(add, fault).result["status"] for fault in ("corrupts-heap", "none")] == ["exact", "exact"]


def test_a_device_fault_does_not_spoil_the_next_case(add):
    assert check(add, "device-fault").result["status"] == "crash"
    assert check(add, "none").result["status"] == "exact"
