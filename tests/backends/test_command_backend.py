"""Any program as a backend, and the signature that it and plugins are told."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import (
    ROOT,
    add_case,
    binary,
    identity,
    is_gone,
    needs_iree,
    started,
    wait_for,
    write,
    xladiff,
)

EXAMPLES = ROOT / "examples" / "backends"
COPY = 'cp "$2/in0.npy" "$3/out0.npy"'


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


def check(folder, backend, *options, type="4xi32", value="1"):
    module, values = write(folder / "same.mlir", identity(type)), f"{type}={value}"
    return xladiff("check", "--json", *options, backend, module, "main", values, "--", values)


def test_it_gets_three_arguments_the_signature_and_its_options(tmp_path):
    body = f"""cd "{tmp_path}"; echo "$# $XLADIFF_OPTION_OPT_LEVEL $XLADIFF_OPTIONS" > seen
    cp "$1" "$2/signature.json" .; {COPY}"""
    path = script(tmp_path / "é dir" / "my+run@1.sh", body)
    assert check(tmp_path, f"command+opt-level=3@{path}", type="2x3xbf16").statuses == ["exact"]
    assert (tmp_path / "seen").read_text() == '3 3 {"opt-level": "3"}\n'
    assert "@main(%arg0: tensor<2x3xbf16>)" in (tmp_path / "module.mlir").read_text()
    value = {"shape": [2, 3], "type": "bf16", "dtype": "bfloat16"}
    signature = json.loads((tmp_path / "signature.json").read_text())
    assert signature == {"schema": 1, "inputs": [value], "outputs": [value]}


def test_types_that_numpy_lacks_cross_in_both_directions(tmp_path):
    backend = f"command@{script(tmp_path / 'run.sh', COPY)}"
    for type, value in (("3xf8E5M2", "-2"), ("f8E4M3FN", "3"), ("3xi4", "-8 7 -1"), ("0x2xf4E2M1FN", "1")):
        assert check(tmp_path, backend, type=type, value=value).statuses == ["exact"]


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("exit 77", "unsupported", "does not support it: my last words"),
        ("exit 65", "compile-error", "could not compile it: my last words"),
        (f"{COPY}; exit 1", "crash", "exited with status 1: my last words"),
        ("kill -s SEGV $$", "crash", "died of SIGSEGV: my last words"),
        ("exit 134", "crash", "what it ran died of SIGABRT"),
        ("kill 0", "crash", "died of SIGTERM"),
        ("true", "crash", "wrote no out0.npy, of 4xi32; its last words: my last words"),
        ('head -c 130 "$2/in0.npy" > "$3/out0.npy"', "crash", "out0.npy is unreadable: it is truncated"),
        ('mkfifo "$3/out0.npy"', "crash", "not a regular file"),
        (f'{COPY}; cp "$2/in0.npy" "$3/out1.npy"', "differs", "2 outputs"),
        ('LC_ALL=C sed "s/(4,), /(2,2),/" "$2/in0.npy" > "$3/out0.npy"', "differs", "is 2x2xi32"),
        ('LC_ALL=C sed "s/<i4/<u4/" "$2/in0.npy" > "$3/out0.npy"', "differs", "is 4xui32"),
    ],
)
def test_each_fault_has_its_verdict(body, status, words, tmp_path):
    outcome = check(tmp_path, f"command@{script(tmp_path / 'run.sh', f'echo my last words; {body}')}")
    assert (outcome.statuses, outcome.status) == ([status], 1 if status == "differs" else 3)
    assert words in outcome.result["message"]


def test_a_program_that_cannot_start_is_unavailable(tmp_path):
    windows = write(tmp_path / "windows.sh", "#!/bin/sh\r\ntrue\r\n")
    windows.chmod(0o755)
    paths = {tmp_path / "absent": "no such file", write(tmp_path / "text", ""): "chmod", windows: "CRLF"}
    for path, words in paths.items():
        result = check(tmp_path, f"command@{path}").result
        assert result["status"] == "unavailable" and words in f"{result['message']} {result['hint']}"
    assert "command@./run.sh" in check(tmp_path, "command").result["hint"]


@pytest.mark.slow
@pytest.mark.parametrize("end", ["exact", "timeout", "killed"])
def test_no_process_and_no_file_is_left(end, tmp_path):
    seen = tmp_path / "seen"
    body = f'sleep 999 & touch "$TMPDIR/mine"; echo waiting; echo $! "$TMPDIR" > "{seen}"; '
    backend = f"command@{script(tmp_path / 'run.sh', body + (COPY if end == 'exact' else 'wait'))}"
    if end == "killed":
        with started("check", backend, write(tmp_path / "m", identity("i8")), "main", "i8=1", "--", "i8=1"):
            wait_for(lambda: seen.exists() and seen.read_text())
    else:
        result = check(tmp_path, backend, "--timeout", 2 if end == "timeout" else 99).result
        assert result["status"] == end and (end == "exact" or result["message"].endswith("s: waiting"))
    pid, temporary = seen.read_text().split()
    wait_for(lambda: not Path(temporary).parent.exists())
    wait_for(lambda: not psutil.pid_exists(int(pid)) or is_gone(psutil.Process(int(pid))))


def test_a_resumed_sweep_sees_a_change_in_what_the_program_calls(tmp_path):
    write(
        add_case(tmp_path / "corpus" / "a") / "case.toml",
        'inputs = ["4xi32=1", "4xi32=0"]\nexpected = ["4xi32=1"]',
    )
    inner = script(tmp_path / "inner.sh", COPY)
    backend = f"command@{script(tmp_path / 'run.sh', f'. {inner}')}"
    assert xladiff("sweep", tmp_path / "corpus", "-b", backend).status == 0
    script(inner, COPY.replace("in0", "in1"))
    assert xladiff("sweep", tmp_path / "corpus", "-b", backend, "--resume").status == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "example"),
    [
        ("", "optimized_xla.py"),
        pytest.param("+optimizer=iree-opt --canonicalize --cse", "optimized_xla.py", marks=needs_iree),
        pytest.param("+iree-opt-level=O1", "iree_tools.py", marks=needs_iree),
    ],
)
def test_the_examples_run(options, example, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=":")
    types = ["2x2xbf16", "3xui8", "f64", "2xi1"]
    names, tensors = ", ".join(f"%r{n}" for n in range(4)), ", ".join(f"tensor<{type}>" for type in types)
    parameters = ", ".join(f"%a{n}: tensor<{type}>" for n, type in enumerate(types))
    body = "".join(
        f"%r{n} = stablehlo.multiply %a{n}, %a{n} : tensor<{type}>\n" for n, type in enumerate(types)
    )
    text = f"func.func @main({parameters}) -> ({tensors}) {{\n{body}return {names} : {tensors}\n}}"
    inputs = ["2x2xbf16=1 -2 3 0.5", "3xui8=1 2 15", "f64=0.1", "2xi1=1 0"]
    expected = ["2x2xbf16=1 4 9 0.25", "3xui8=1 4 225", "f64=0.010000000000000002", "2xi1=1 0"]
    backend = f"command{options}@{EXAMPLES / example}"
    outcome = xladiff("check", backend, write(tmp_path / "m.mlir", text), "main", *inputs, "--", *expected)
    assert outcome.status == 0, outcome.out + outcome.err
    if example == "iree_tools.py":
        assert check(tmp_path, backend, type="i4").statuses == ["unsupported"]


def test_a_plugin_that_names_the_signature_gets_it(tmp_path, monkeypatch):
    plugin = """import numpy as np
class Zeros:
    def compile(self, module, options, *, signature):
        return lambda inputs: [np.zeros(each["shape"], each["dtype"]) for each in signature["outputs"]]
"""
    write(tmp_path / "zeros.py", plugin)
    write(tmp_path / "zeros-1.dist-info" / "METADATA", "Name: zeros\nVersion: 1\n")
    write(tmp_path / "zeros-1.dist-info" / "entry_points.txt", "[xladiff.backends]\nzeros = zeros:Zeros\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = write(tmp_path / "m.mlir", binary("xor", "2x3xi16"))
    assert xladiff("check", "zeros", module, "main", "2x3xi16=5", "2x3xi16=5", "--", "2x3xi16=0").status == 0
