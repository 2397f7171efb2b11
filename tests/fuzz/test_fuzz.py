"""Campaigns report real faults once, in each mode, and nothing else."""

import signal
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.fuzz.support import generate
from tests.support import ROOT, needs_dask, started, table_of, takes_long, wait_for, xladiff
from xladiff.fuzz import Fault, KnownFaults, Mode, Programs

pytestmark = pytest.mark.usefixtures("_faulty_backend")
WRONG_UPDATE = "--mode sharded --op dynamic_update_slice --count 1 --seed 275"
SLICE = Fault("cpu", "miscompile", frozenset(["slice"]), frozenset(), "", "", Mode.SHARDED)


def fuzz(folder, options):
    return xladiff("fuzz", *options.split(), "-j", 1, "-o", folder, "--json")


def with_sets(fault, **sets):
    return replace(fault, **{name: frozenset(words.split()) for name, words in sets.items()})


@pytest.mark.slow
def test_a_sharded_fault_is_exact_unsharded_and_is_reported_once(tmp_path):
    first = fuzz(tmp_path, WRONG_UPDATE)
    (finding,) = [each for each in first.json["findings"] if each["ops"] == ["dynamic_update_slice"]]
    assert (first.status, first.json["programs"], first.json["invalid"]) == (1, 1, 0)
    assert (finding["cause"], finding["mode"]) == ("miscompile", "sharded")
    assert "dynamic_update_slice:out-of-range" in finding["conditions"]
    assert table_of(tmp_path / finding["case"])["tags"] == ["cause:miscompile"]
    swept = xladiff("sweep", finding["case"], "-b", "cpu", "-b", "cpu+unsharded", "--json")
    assert sorted(swept.statuses) == ["differs", "exact"]
    second = fuzz(tmp_path, WRONG_UPDATE)
    assert (second.status, second.json["findings"]) == (0, []) and second.json["duplicates"]


@pytest.mark.slow
@takes_long
@needs_dask
def test_a_campaign_runs_on_dask(tmp_path):
    from distributed import LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "scheduler_port": 0}
    with LocalCluster(n_workers=1, threads_per_worker=1, **private) as cluster:
        outcome = fuzz(tmp_path, f"{WRONG_UPDATE} --scheduler {cluster.scheduler_address}")
    assert (outcome.status, outcome.json["errors"]) == (1, 0)
    assert [each["ops"] for each in outcome.json["findings"]] == [["dynamic_update_slice"]]


def test_crashes_get_a_fifth_of_the_time_and_the_rest_wait(tmp_path, monkeypatch):
    """By this clock a program takes 15 seconds, and the reduction of a crash 10."""
    clock, events, make = SimpleNamespace(now=0.0), [], Programs.make

    def spend(seconds, event):
        clock.now += seconds
        events.append(event)

    monkeypatch.setattr("xladiff.fuzz.backlog.time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr("xladiff.fuzz.campaign.reduced", lambda *_: spend(10, "r"))
    monkeypatch.setattr(Programs, "make", lambda *given: spend(15, "p") or make(*given))
    outcome = fuzz(tmp_path, "-b faulty+fault=SIGKILL --pack 1 --count 5")
    # The first program is made once more, to check that the campaign can start.
    assert ("".join(events), outcome.json["unconfirmed"]) == ("p" + "prpprpp" + "rrr", 5)
    assert outcome.status == 3 and "5 programs went wrong" in outcome.err


@pytest.mark.slow
def test_a_hang_is_a_finding_though_it_outlasts_the_time_for_shrinking(tmp_path, monkeypatch):
    monkeypatch.setattr("xladiff.fuzz.campaign._SECONDS_FOR_A_CRASH", 0.5)
    outcome = fuzz(tmp_path, "-b mutant+fault=hang --pack 1 --count 1 --timeout 2")
    assert (outcome.status, [each["cause"] for each in outcome.json["findings"]]) == (1, ["hang"])


def test_what_a_backend_refuses_is_listed_once_and_is_no_finding(tmp_path):
    outcome = fuzz(tmp_path, "-b faulty+fault=unsupported --count 3")
    (refusal,) = outcome.json["refusals"]
    assert (outcome.status, outcome.json["findings"], refusal["programs"]) == (3, [], 3)
    assert "it has no adder" in refusal["message"]


def test_a_folder_that_cannot_be_made_is_refused_before_any_program_runs(tmp_path):
    (tmp_path / "file").touch()
    assert fuzz(tmp_path / "file" / "findings", "-b reference --count 1").status == 2


def test_faults_are_told_apart_by_ops_conditions_and_passes():
    strided, exact = with_sets(SLICE, conditions="slice:strided"), replace(SLICE, mode=Mode.EXACT)
    assert strided.is_same(with_sets(SLICE, ops="slice pad", conditions="slice:strided uneven", passes="cse"))
    assert not strided.is_same(with_sets(SLICE, conditions="uneven"))
    assert not strided.is_same(with_sets(strided, ops="pad"))
    assert not SLICE.is_same(exact)
    assert not with_sets(exact, passes="cse").is_same(with_sets(exact, passes="algsimp"))
    check = replace(SLICE, cause="crash", signature="cpu died at spmd_partitioner.cc:12: Check failed")
    verifier = replace(check, signature="XLA could not compile it: INTERNAL: [hlo verifier]")
    assert check.is_same(with_sets(check, ops="pad")) and not verifier.is_same(with_sets(verifier, ops="pad"))
    assert Fault.of_table(strided.as_table()) == strided


def test_only_a_fault_that_is_often_hit_is_avoided():
    known, programs = KnownFaults([SLICE]), [generate(0, index, mode=Mode.SHARDED) for index in range(30)]
    for sample in programs:
        has_slice = any(op.kind == "slice" for op in sample.graph.walk())
        assert known.possible_in(sample, Mode.SHARDED) == [SLICE] * has_slice
    known.note_run([SLICE] * 10)
    assert not known.is_hit_too_often(SLICE)
    known.note_hit([SLICE] * 3)
    assert known.is_hit_too_often(SLICE)
    known.note_run([SLICE] * 100)
    assert not known.is_hit_too_often(SLICE)


def test_a_campaign_goes_on_where_it_stopped(tmp_path):
    counts = [
        fuzz(tmp_path, f"-b reference --mode exact --mode sharded --pack 2 {options}").json["programs"]
        for options in (
            "--count 4",
            "--count 11 --resume",
            "--count 8 --resume",
            "--count 4 --resume --seed 1",
        )
    ]
    assert counts == [4, 7, 0, 4]


@pytest.mark.parametrize("broken", [0, 2])
def test_an_internal_error_costs_one_program_and_is_never_a_pass(broken, tmp_path, monkeypatch):
    make = Programs.make
    monkeypatch.setattr(
        Programs, "make", lambda self, mode, index, draw=0: [make(self, mode, index)][index == broken]
    )
    printed = xladiff("fuzz", "-b", "reference", "--count", 6, "-o", tmp_path, may_fail_inside=True)
    assert printed.status == 3
    assert "5 programs" in printed.out and "1 errors" in printed.out
    assert "IndexError" in printed.err and f"exact program {broken}" in printed.err


@pytest.mark.parametrize("mode", Mode)
def test_it_mutates_a_corpus(mode, tmp_path):
    campaign = fuzz(
        tmp_path, f"-b reference --mode {mode} --from {ROOT / 'corpora' / 'dynamic'} --count 8"
    ).json
    assert [campaign[key] for key in ("programs", "invalid", "findings")] == [8, 0, []]


@pytest.mark.parametrize(
    ("options", "status"),
    [("--op nonsense", 2), ("--op tanh", 2), ("--dtype f33", 2), ("--mode odd", 2), ("-b cuda:99", 3)],
)
def test_a_campaign_that_cannot_start(options, status, tmp_path):
    assert xladiff("fuzz", "--count", 1, "-o", tmp_path, *options.split()).status == status


@pytest.mark.slow
def test_ctrl_c_keeps_the_findings(tmp_path):
    words = (*WRONG_UPDATE.replace("--count", "--pack").split(), "-j", 1, "--seconds", 200)
    with started("fuzz", *words, "-o", tmp_path) as fuzzer:
        wait_for(lambda: list(tmp_path.glob("cpu-*/case.toml")), 200)
        fuzzer.send_signal(signal.SIGINT)
        assert str(tmp_path) in fuzzer.communicate(timeout=60)[0]
        assert fuzzer.returncode == 1
    assert "invalid" not in xladiff("sweep", tmp_path, "--json").statuses


@pytest.mark.slow
@takes_long
def test_a_function_that_is_slightly_off_after_one_op_is_found(tmp_path):
    options = "--mode float --op tanh --op negate --count 4"
    (finding,) = fuzz(tmp_path, f"-b inexact+function=tanh+after=negate {options}").json["findings"]
    assert (finding["ops"], finding["mode"]) == (["negate", "tanh"], "float")
    for backend, status in (("inexact+function=tanh", 1), ("inexact", 0), ("cpu", 0)):
        assert xladiff("sweep", finding["case"], "-b", backend).status == status
    honest = fuzz(tmp_path, options)
    assert (honest.status, honest.json["unconfirmed"]) == (0, 0)
