"""An environment for each release of jaxlib, made with uv and kept."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from xladiff.base import BadInput, Unavailable, clip, require, writing_folder
from xladiff.model import CPU, BackendProfile

Release = tuple[int, ...]

_RELEASE = r"[0-9]{1,4}(?:\.[0-9]{1,4}){1,3}"
# A worker runs xladiff's own source in the environment, so no older Python will do.
_PYTHONS = ("3.11", "3.12", "3.13", "3.14")
_UV_SECONDS = 1800


def spelled(release: Release) -> str:
    return ".".join(map(str, release))


def _parse(text: str) -> Release:
    parts = tuple(map(int, text.split(".")))
    return parts + (0,) * (3 - len(parts))


def parse_range(text: str) -> tuple[Release, Release]:
    ends = re.fullmatch(rf"\s*({_RELEASE})\s*\.\.\s*({_RELEASE})\s*", text)
    if ends is None or _parse(ends[1]) >= _parse(ends[2]):
        raise BadInput(f"--releases takes OLD..NEW, as in 0.10.2..0.12.1, not {clip(text)!r}")
    return _parse(ends[1]), _parse(ends[2])


@dataclass(frozen=True)
class Environments:
    """The virtual environments below `root` in which one backend can run."""

    root: Path
    profile: BackendProfile

    def folder(self, release: Release) -> Path:
        return self.root / f"jaxlib-{spelled(release)}-{self._platform}"

    @property
    def _platform(self) -> str:
        return self.profile.jax_platform or CPU.name

    def installed(self) -> list[Release]:
        pattern = rf"jaxlib-({_RELEASE})-{self._platform}"
        names = (re.fullmatch(pattern, path.name) for path in self.root.glob("*"))
        return sorted(filter(self.has, (_parse(name[1]) for name in names if name)))

    def has(self, release: Release) -> bool:
        """An environment counts as missing if the Python that it was made from is gone."""
        return (self.folder(release) / "bin" / "python").exists()

    def make(self, release: Release) -> None:
        """Install the release, with the first Python that it supports and uv can find."""
        this = f"{sys.version_info.major}.{sys.version_info.minor}"
        unfit, failed = [], []
        for python in dict.fromkeys([this, *_PYTHONS]):
            try:
                _resolve(self._packages(release), "--python-version", python, "--only-binary", ":all:")
            except Unavailable as error:
                unfit.append(error)
                continue
            try:
                return self._install(release, sys.executable if python == this else python)
            except (Unavailable, BadInput) as error:
                failed.append(Unavailable(f"with Python {python}: {error.message}"))
        raise [*failed, *unfit][0]

    def _install(self, release: Release, python: str) -> None:
        with writing_folder(self.folder(release)) as draft:
            _uv("venv", "--no-project", "--python", python, str(draft))
            _uv("pip", "install", "--only-binary", ":all:", "--python", str(draft), *self._packages(release))

    def _packages(self, release: Release) -> list[str]:
        extras = [extra for since, extra in self.profile.jax_extras if _parse(since) <= release]
        jax = f"jax[{extras[-1]}]" if extras else "jax"
        return [f"jaxlib=={spelled(release)}", f"{jax}<={spelled(release)}"]


def published(oldest: Release, newest: Release) -> list[Release]:
    """The releases on uv's index, in order. uv cannot list them, but it names the newest below a bound."""
    found: list[Release] = []
    while not found or found[-1] > oldest:
        bound = f"<{spelled(found[-1])}" if found else f"<={spelled(newest)}"
        try:
            pins = _resolve([f"jaxlib{bound}"], "--no-deps", "--universal", "--python-version", _PYTHONS[0])
        except Unavailable as error:
            if found and "No solution" in error.message:
                break
            raise
        releases = re.findall(rf"^jaxlib==({_RELEASE})", pins, re.MULTILINE)
        if not releases:
            break
        found.append(max(map(_parse, releases)))
    return [release for release in reversed(found) if release >= oldest]


def _resolve(requirements: list[str], *options: str) -> str:
    return _uv("pip", "compile", "-", "--python", sys.executable, *options, given="\n".join(requirements))


def _uv(*words: str, given: str = "") -> str:
    program = shutil.which("uv") or require("uv", "--releases").find_uv_bin()
    # pyenv hides the Pythons that are not selected, and uv would fetch them a second time.
    hidden = Path(os.environ.get("PYENV_ROOT") or "~/.pyenv").expanduser().glob("versions/3.*/bin")
    variables = os.environ | {"PATH": os.pathsep.join([*os.get_exec_path(), *map(str, hidden)])}
    try:
        done = subprocess.run(
            [program, "--color", "never", *words],
            input=given,
            capture_output=True,
            text=True,
            timeout=_UV_SECONDS,
            env=variables,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"uv did not finish: {error}") from None
    if done.returncode:
        complaint = re.search(r"^\s*(?:error:|\u00d7)(.*)", done.stderr, re.MULTILINE | re.DOTALL)
        raise Unavailable(f"uv: {clip(' '.join((complaint[1] if complaint else done.stderr).split()), 400)}")
    return done.stdout
