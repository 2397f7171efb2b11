"""What a compiler's results depend on, besides the program and its options."""

import hashlib
import importlib.util
import os
import platform
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

_SETTINGS = re.compile(r"XLA_|TF_XLA|JAX_|LIBTPU|IREE_|PJRT_|NVIDIA_TF32|CUBLAS_|CUDNN_|TF_USE_")
_LIBRARY = re.compile(r".*\.(so[.0-9]*|dylib|bc)|ptxas|nvlink|iree-lld")


def fingerprint(packages: Iterable[str], *facts: str, files: Iterable[Path] = ()) -> str:
    """Developers rebuild a compiler without changing its version, so its files' identity counts too."""
    settings = sorted((name, value) for name, value in os.environ.items() if _SETTINGS.match(name))
    # XLA_FLAGS may be, or may name, a file of flags; PJRT plugins are named by path too.
    named = [
        Path(word) for _, value in settings for word in re.split(r"[\s=:,]", value) if os.path.isfile(word)
    ]
    stamps = [*map(_stamp, sorted({*files, *named})), *map(library_stamps, packages)]
    return hashlib.sha256(repr([facts, settings, _cpu_info(), stamps]).encode()).hexdigest()


@cache
def library_stamps(package: str) -> list[tuple[object, ...]]:
    """Taken once, so that they describe the libraries that this process loaded."""
    return [_stamp(path) for path in sorted(_libraries(package))]


def _libraries(package: str) -> Iterator[Path]:
    try:
        found = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return
    for root in (found.submodule_search_locations or []) if found else []:
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = [name for name in subfolders if name not in ("include", "__pycache__")]
            yield from (Path(folder, name) for name in names if _LIBRARY.fullmatch(name))


def _stamp(path: Path) -> tuple[object, ...]:
    try:
        found = path.stat()
    except OSError:
        return (str(path),)
    return str(path), found.st_size, found.st_mtime_ns, found.st_ino


@cache
def _cpu_info() -> dict[str, str]:
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return {"model name": platform.processor()}
    return dict(
        re.findall(r"^(model name|model|cpu family|flags|Features|CPU part)\s*: (.*)", first_core, re.M)
    )


def cpu_name() -> str:
    return _cpu_info().get("model name") or platform.machine()


def cpu_architecture() -> str:
    """The machine, with the features that bear on the bits."""
    features = (_cpu_info().get("flags") or _cpu_info().get("Features", "")).split()
    return "+".join(
        [platform.machine(), *(name for name in ("avx2", "fma", "avx512f", "sve") if name in features)]
    )
