"""Writes single files: checked before the work, and whole or not at all."""

import os
from pathlib import Path

from actsim.errors import InputError


def check_file(path: str | os.PathLike[str]) -> None:
    file = Path(path)
    try:
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give the name of a file.")
        if not file.parent.is_dir():
            raise InputError(f"cannot write {file}: there is no folder {file.parent}. Make it, or choose another.")
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}. Choose another name.") from None
    if not os.access(file.parent, os.W_OK):
        raise InputError(f"cannot write {file}: its folder is read-only. Choose another folder.")


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """An earlier file stays as it was unless all of the new one is written."""
    file = Path(os.path.realpath(path))
    draft = file.with_name(f".actsim-{os.urandom(6).hex()}")
    try:
        try:
            draft.write_bytes(content)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Make room, or choose another folder.") from None
