"""What a compiler's results depend on, besides the program and its options."""

import hashlib
import importlib.util
import os
import platform
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

# The environment variables of the compilers, of the libraries that compiled code calls, and of the loader.
_SETTINGS = re.compile(
    r"(XLA|TF|JAX|LIBTPU|TPU|IREE|PJRT|LLVM|MLIR|TRITON|NVIDIA|CUDA|CUBLAS|CUBLASLT|CUDNN|NCCL|ROCM|HIP|HSA"
    r"|OPENBLAS|GOTO|MKL|BLIS|VECLIB|OMP|KMP|DNNL|ONEDNN|XNN|YNN|NPY|LD|DYLD|GLIBC|MALLOC)_|NPROC$"
)
_LIBRARY = re.compile(r".*\.(so[.0-9]*|dylib|bc)|ptxas|nvlink|iree-lld")
_NUMERIC_PACKAGES = ("numpy", "scipy", "ml_dtypes")  # XLA's LAPACK is SciPy's
_MOST_NAMED_FILES = 2000


def compiler_settings() -> dict[str, str]:
    """Returns the environment variables that can change a result."""
    return {name: value for name, value in sorted(os.environ.items()) if _SETTINGS.match(name)}


def fingerprint(packages: Iterable[str], *facts: str, files: Iterable[Path] = ()) -> str:
    """Returns a hash of the facts, the environment, the CPU, the files and the packages' libraries.

    A version is not enough, since developers rebuild a compiler without changing it.
    """
    settings = compiler_settings()
    # XLA_FLAGS may be, or may name, a file of flags; PJRT plugins are named by path too.
    named = [path for path in _paths_in(settings.values()) if os.path.isfile(path)]
    found = filter(None, map(importlib.util.find_spec, _NUMERIC_PACKAGES))
    named += [Path(package.origin) for package in found if package.origin]
    stamps = [*map(_stamp, sorted({*files, *named})), *map(library_stamps, packages)]
    cores = usable_cores()  # the number of cores decides how XLA splits a sum
    return hashlib.sha256(repr([facts, settings, _cpu_info(), cores, stamps]).encode()).hexdigest()


def option_stamps(options: Iterable[tuple[str, str]]) -> list[object]:
    """Returns stamps of the files and folders that options name, or a random stamp if there are too many."""
    named = _paths_in(value for _, value in options)
    below = (Path(folder, name) for path in named for folder, _, names in os.walk(path) for name in names)
    files = [path for path in named if os.path.exists(path)] + sorted(islice(below, _MOST_NAMED_FILES))
    return [os.urandom(16)] if len(files) >= _MOST_NAMED_FILES else list(map(_stamp, files))


@cache
def own_stamps() -> str:
    """Returns a hash of the stamps of xladiff's source, which a checkout changes without a new version."""
    stamps = list(map(_stamp, sorted(Path(__file__).parents[1].rglob("*.py"))))
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


def _paths_in(values: Iterable[str]) -> list[Path]:
    """Returns each value whole and each of its words, since a path may hold spaces, or a value a list."""
    words = (word for value in values for word in (value, *re.split(r"""[\s=:,;@"']""", value)))
    return [Path(word) for word in dict.fromkeys(words) if word]


@cache
def library_stamps(package: str) -> list[tuple[object, ...]]:
    """The stamps are taken once, so that they describe the libraries that this process loaded."""
    return [_stamp(path) for path in sorted(_libraries(package))]


def _libraries(package: str) -> Iterator[Path]:
    try:
        found = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return
    for root in getattr(found, "submodule_search_locations", None) or ():
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = [name for name in subfolders if name not in ("include", "__pycache__")]
            yield from (Path(folder, name) for name in names if _LIBRARY.fullmatch(name))


def _stamp(path: Path) -> tuple[object, ...]:
    """Returns facts that change whenever the file does, without reading it."""
    try:
        found = path.stat()
    except OSError:
        return (str(path),)
    # A copy can keep the size and the mtime, but not the ctime. Each new hard link changes the ctime too,
    # so it is ignored for files that an installer has linked.
    changed = found.st_ctime_ns if found.st_nlink == 1 else 0
    return str(path), found.st_size, found.st_mtime_ns, changed, found.st_ino


@cache
def _cpu_info() -> dict[str, str]:
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return {"model name": platform.processor()}
    return dict(
        re.findall(r"^(model name|model|cpu family|flags|Features|CPU part)\s*: (.*)", first_core, re.M)
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_name() -> str:
    return _cpu_info().get("model name") or platform.machine()


def cpu_architecture() -> str:
    """Returns the architecture with the features that bear on results, as in `x86_64+avx2+fma`."""
    features = (_cpu_info().get("flags") or _cpu_info().get("Features", "")).split()
    return "+".join(
        [platform.machine(), *(name for name in ("avx2", "fma", "avx512f", "sve") if name in features)]
    )
