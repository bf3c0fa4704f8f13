"""A folder of results that are slow to make. A missing, corrupt or read-only cache only costs time."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

_DIGEST_BYTES = 32
_MOST_ENTRIES = 2000


def cache_folder() -> Path:
    if chosen := os.environ.get("ACTSIM_CACHE_DIR"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("actsim", appauthor=False)


def cached(kind: str, key: bytes, make: Callable[[], bytes]) -> bytes:
    """What `make` gave for this key before, or else gives now. The key must cover all that `make` depends on."""
    name = hashlib.sha256(key).hexdigest()
    file = cache_folder() / kind / name
    with contextlib.suppress(OSError):
        if _is_private(file.parent):
            stored = file.read_bytes()
            if stored[:_DIGEST_BYTES] == _digest(name, stored[_DIGEST_BYTES:]):
                return stored[_DIGEST_BYTES:]
    content = make()
    with contextlib.suppress(OSError):
        _write(file, _digest(name, content) + content)
    return content


def _digest(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _is_private(folder: Path) -> bool:
    """The cache holds machine code, so nobody else may be able to write to it."""
    status = folder.stat()
    return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_private(file.parent):
        return
    draft = file.with_suffix(f".{os.urandom(8).hex()}")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    entries = list(file.parent.iterdir())
    if len(entries) > _MOST_ENTRIES:
        for old in sorted(entries, key=lambda entry: entry.stat().st_mtime)[: _MOST_ENTRIES // 4]:
            old.unlink()
