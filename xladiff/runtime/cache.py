"""Compiled executables on disk. It never holds a verdict: a cached pass would hide a flaky device."""

import contextlib
import hashlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from xladiff.base import BadInput, read_bytes, write_file

DEFAULT_CACHE_BYTES = 2 << 30
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.executable|\.[0-9a-f]{64}\.executable\.\w+\.draft")
# Bytes written by this process since it last trimmed each folder.
_written: dict[str, int] = {}


def default_cache_folder() -> Path:
    if os.environ.get("XLADIFF_CACHE_DIR"):
        return Path(os.environ["XLADIFF_CACHE_DIR"])
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "xladiff"


@dataclass(frozen=True)
class ExecutableCache:
    """Any number of processes may share a folder. A fault of the cache is a miss, never an error."""

    folder: str = field(default_factory=lambda: str(default_cache_folder().absolute()))
    limit: int = DEFAULT_CACHE_BYTES

    def get(self, key: str) -> bytes | None:
        try:
            entry = read_bytes(self._path(key), self.limit)
        except BadInput:
            return None
        if entry[:32] != _checksum(key, entry[32:]):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path(key))
        return entry[32:]

    def put(self, key: str, data: bytes) -> None:
        if len(data) > self.limit // 2:
            return
        with contextlib.suppress(BadInput, OSError):
            write_file(self._path(key), _checksum(key, data) + data)
            _written[self.folder] = _written.get(self.folder, self.limit) + len(data)
            if _written[self.folder] > self.limit // 64:
                _written[self.folder] = 0
                self._trim()

    def _path(self, key: str) -> Path:
        return Path(self.folder, f"{key}.executable")

    def _trim(self) -> None:
        """Drops the least recently used entries, down to 3/4 of the limit, to leave room for new ones."""
        entries = []
        for entry in os.scandir(self.folder):
            with contextlib.suppress(OSError):
                if _OWN_FILE.fullmatch(entry.name):
                    entries.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > self.limit * 3 // 4:
                with contextlib.suppress(OSError):
                    os.unlink(path)


def _checksum(key: str, data: bytes) -> bytes:
    """The checksum covers the key too, so that an entry which was copied to another name is refused."""
    digest = hashlib.sha256(key.encode())
    digest.update(data)
    return digest.digest()
