"""Writing files so that nothing is lost, and so that users' text stays text."""

import os
import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rmg_cli.errors import InputError

# What a spreadsheet would run as a formula. Signed numbers are safe.
_FORMULA = r"(?='*(?:[=@\t\r]|[+-](?![\d.]+(?:[eE][+-]?\d+)?\Z)))"


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces `path` only once it is complete.

    `durable` waits for the disk, so that even a power cut leaves the old file or the new.
    """
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if durable:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def require_writable(folder: Path) -> None:
    """Make the folder and try writing in it, so that no work is done in vain."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"\0")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from error


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a CSV cell that a spreadsheet would otherwise run."""
    return f"'{cell}" if re.match(_FORMULA, cell) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if re.match("'" + _FORMULA, cell) else cell
