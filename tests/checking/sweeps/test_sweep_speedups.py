"""The cache, packs, shards, resuming and Dask change no verdict."""

import os
import shutil
import sys
import threading
from pathlib import Path

import jaxlib
import pytest

from tests.support import (
    CASES,
    add_case,
    binary,
    cases_in,
    forget_executables,
    needs_dask,
    needs_iree,
    started,
    takes_long,
    wait_for,
    write,
    xladiff,
)
from xladiff.checking import Journal
from xladiff.runtime import ExecutableCache

CLUSTER = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "scheduler_port": 0}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("speedups") / "corpus"
    for name in {*cases_in("forms")[::3], "donated-buffers", "lapack-cholesky", "hlo-text"}:
        shutil.copytree(CASES / "forms" / name, corpus / name)
    for name in ("divide-by-constant", "subnormal-add", "compiler-aborts", "two-operand-scatter-set"):
        shutil.copytree(CASES / "bugs" / name, corpus / name)
    shutil.copytree(CASES / "refuse" / "unknown-custom-call", corpus / "m-refused")
    add_case(corpus / "known", wrong=True, extra='[xfail]\ncpu = "why"')
    return corpus


def verdicts(*outcomes):
    results = [result for outcome in outcomes for result in outcome.json["results"]]
    return sorted(
        (r["case"], r["status"], r["xfail"] or "", [o["mismatches"] for o in r["outputs"]]) for r in results
    )


def count(outcome, key):
    return sum(result[key] for result in outcome.json["results"])


@pytest.fixture(scope="module")
def cold(corpus):
    outcome = xladiff("sweep", corpus, "--cache-dir", corpus.parent / "cache", "--json")
    assert {"exact", "differs", "invalid"} <= set(outcome.statuses)
    return verdicts(outcome)


@pytest.mark.slow
def test_warm(corpus, cold):
    outcome = xladiff("sweep", corpus, "--cache-dir", corpus.parent / "cache", "--json")
    assert verdicts(outcome) == cold
    assert count(outcome, "cached") > 0.7 * len(cold)


@pytest.mark.slow
def test_packed(corpus, cold):
    outcome = xladiff("sweep", corpus, "--pack", 8, "--no-cache", "--json")
    assert verdicts(outcome) == cold
    assert count(outcome, "packed") > 0.5 * len(cold)
    assert not any(result["packed"] for result in outcome.json["results"] if result["status"] != "exact")


@pytest.mark.slow
def test_sharded(corpus, cold):
    options = ("--cache-dir", corpus.parent / "cache", "--json")
    assert verdicts(*(xladiff("sweep", corpus, "--shard", f"{i}/3", *options) for i in (1, 2, 3))) == cold


@pytest.mark.slow
def test_resumed_after_a_kill(corpus, cold, tmp_path):
    words = ("sweep", corpus, "--journal", tmp_path / "journal", "--no-cache", "--json")
    with started(*words, "-j1"):
        wait_for(
            lambda: (tmp_path / "journal").exists() and (tmp_path / "journal").read_text().count("\n") > 6
        )
    outcome = xladiff(*words, "--resume")
    assert verdicts(outcome) == cold
    assert 5 <= count(outcome, "resumed") < len(cold)


@pytest.mark.slow
@needs_dask
def test_on_dask_with_a_worker_killed(corpus, cold):
    import psutil
    from distributed import Client, LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster, Client(cluster) as client:
        victim = psutil.Process(min(client.run(os.getpid).values()))
        killer = threading.Thread(
            target=lambda: wait_for(lambda: victim.children(True)[1:]) and victim.kill()
        )
        killer.start()
        outcome = xladiff("sweep", corpus, "--scheduler", cluster.scheduler_address, "--no-cache", "--json")
        killer.join()
        assert not victim.is_running()
    assert verdicts(outcome) == cold


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("model.mlir", "add", "subtract"),
        ("case.toml", "=1", "=5"),
        ("case.toml", "=3", "=4"),
        ("case.toml", "atol = 0", "atol = 1"),
    ],
)
def test_resume_forgets_a_case_that_changed(file, old, new, tmp_path):
    words = ("sweep", add_case(tmp_path, extra="[tolerance]\natol = 0"), "--resume", "--json")
    assert [xladiff(*words).result["resumed"] for _ in range(2)] == [False, True]
    write(tmp_path / file, (tmp_path / file).read_text().replace(old, new))
    assert not xladiff(*words).result["resumed"]


@pytest.mark.slow
def test_a_resumed_verdict_names_the_same_op_and_evidence():
    words = "sweep", CASES / "verdicts" / "lgamma-near-roots", "--allow", "rounding", "--resume"
    first, resumed = (xladiff(*words, "--json").result for _ in range(2))
    assert resumed["resumed"] and first["rounding_detail"]["ops"]
    assert resumed["rounding_detail"] == first["rounding_detail"]
    assert "chlo.lgamma" in xladiff(*words).out


def is_cached(case, *options):
    forget_executables(case.parent / "evicting", *(each for each in options if each != "--no-cache"))
    other = add_case(case.parent / "other", size=9)
    words = ("sweep", other, case, "-j1", "--cache-dir", case.parent / "cache", *options, "--json")
    return xladiff(*words).by_name[case.name]["cached"]


@pytest.mark.slow
def test_a_changed_module_option_or_flag_misses_the_cache(tmp_path, monkeypatch):
    case = add_case(tmp_path / "case")
    assert [is_cached(case), is_cached(case), is_cached(case, "--no-cache")] == [False, True, False]
    assert not is_cached(case, "-b", "cpu+xla_disable_hlo_passes=algsimp")
    write(case / "model.mlir", binary("or"))
    assert [is_cached(case), is_cached(case)] == [False, True]
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    assert not is_cached(case)


@pytest.mark.slow
def test_a_rebuilt_library_misses_the_cache(tmp_path, monkeypatch):
    package = shutil.copytree(
        Path(jaxlib.__file__).parent, tmp_path / "site" / "jaxlib", copy_function=os.symlink
    )
    library = min(package.rglob("*.so"), key=lambda path: path.stat().st_size)
    library.write_bytes((library.read_bytes(), library.unlink())[0])
    monkeypatch.setattr(sys, "path", [str(package.parent), *sys.path])
    case = add_case(tmp_path / "case")
    assert [is_cached(case), is_cached(case)] == [False, True]
    os.utime(library)
    monkeypatch.setenv("RESTART_WORKERS", "1")
    assert not is_cached(case)


@pytest.mark.slow
def test_a_corrupt_or_swapped_entry_is_a_miss(tmp_path):
    case = add_case(tmp_path / "case")
    is_cached(case)
    first, second = (tmp_path / "cache").iterdir()
    data = first.read_bytes(), second.read_bytes()
    for contents in (data[::-1], [each[:-9] for each in data]):
        for path, content in zip((first, second), contents, strict=True):
            path.write_bytes(content)
        assert not is_cached(case)
    assert is_cached(case)


def test_the_cache_keeps_its_bound_and_only_deletes_its_own(tmp_path):
    cache, foreign = ExecutableCache(str(tmp_path), 100_000), write(tmp_path / "notes.txt", "mine")
    for number in range(100):
        cache.put(f"{number:064x}", bytes(5000))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    assert cache.get(f"{99:064x}") and foreign.exists()


def is_resumed(case, *options):
    return xladiff("sweep", case, "--resume", *options, "--json").result["resumed"]


@pytest.mark.slow
@takes_long
@needs_iree
def test_a_changed_file_that_an_option_names_is_another_compiler(tmp_path):
    spec = write(tmp_path / "my patterns.mlir", "module {}")
    case, backend = add_case(tmp_path / "case"), ("-b", f"iree+iree-preprocessing-pdl-spec-filename={spec}")
    assert [is_cached(case, *backend), is_cached(case, *backend)] == [False, True]
    assert [is_resumed(case, *backend), is_resumed(case, *backend)] == [False, True]
    dates = spec.stat()
    write(spec, "module{ }")
    os.utime(spec, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert [is_resumed(case, *backend, "--no-cache"), is_cached(case, *backend)] == [False, False]


def test_a_setting_of_a_numeric_library_is_another_compiler(tmp_path, monkeypatch):
    case = add_case(tmp_path / "case")
    assert [is_cached(case), is_resumed(case), is_resumed(case)] == [False, False, True]
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    assert [is_resumed(case, "--no-cache"), is_cached(case)] == [False, False]


@pytest.mark.usefixtures("_faulty_backend")
def test_the_verdict_of_a_plugin_is_never_reused(tmp_path):
    assert [is_resumed(add_case(tmp_path), "-b", "faulty") for _ in range(2)] == [False, False]


@pytest.mark.slow
@takes_long
@needs_dask
def test_a_cluster_gets_the_clients_flags_and_its_loss_keeps_the_results(tmp_path, monkeypatch):
    from distributed import LocalCluster

    case = CASES / "bugs" / "divide-by-constant"
    with LocalCluster(n_workers=1, threads_per_worker=1, **CLUSTER) as cluster:
        words = ("--scheduler", cluster.scheduler_address, "--no-cache", "-j1", "--json")
        assert xladiff("sweep", case, *words).statuses == ["differs"]
        monkeypatch.setenv("XLA_FLAGS", "--xla_disable_hlo_passes=algsimp")
        note = Journal.note
        monkeypatch.setattr(Journal, "note", lambda *given: (note(*given), cluster.close()))
        outcome = xladiff("sweep", case, add_case(tmp_path / "a"), add_case(tmp_path / "b"), *words)
    assert (outcome.status, outcome.statuses) == (3, ["exact", "unavailable", "unavailable"])
    assert "Dask scheduler" in outcome.json["results"][2]["message"]
