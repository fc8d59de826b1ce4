"""Comparing, finding and printing the names that users give to columns and classes."""

import difflib
import re
import shlex
from collections.abc import Sequence
from unicodedata import normalize

# These follow the target's name on the added columns.
OUTPUT_SUFFIXES = ("_predicted", "_confidence", "_guesses", "_flag", "_review")

_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\0\x1a\u200b\ufeff]")  # the first is a terminal's colour


def fold(text: str) -> str:
    """The form in which names are compared: without stray spaces or letter case."""
    if not (text.isascii() and text.isprintable()):
        text = _INVISIBLE.sub("", normalize("NFKC", text))
    return " ".join(text.split()).casefold()


def shown(name: str) -> str:
    """A user's text, fit for one line of a terminal."""
    name = " ".join(name.split())
    return name if name.isprintable() else repr(name)


def listing(names: Sequence[str], most: int = 12) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(shown(name) for name in names[:most]) + rest


def positions(names: Sequence[str], wanted: str) -> list[int]:
    """The columns called `wanted`: exactly or, failing that, but for spaces and letter case."""
    exact = [i for i, name in enumerate(names) if name == wanted]
    folded = fold(wanted)
    if exact or folded not in fold(" ".join(names)):  # a quick way through a wide row of data
        return exact
    return [i for i, name in enumerate(names) if fold(name) == folded]


def no_such_column(names: Sequence[str], wanted: str) -> str:
    close = difflib.get_close_matches(wanted, names, n=1)
    hint = f" (did you mean {close[0]!r}?)" if close else ""
    return f"no column is named {wanted!r}{hint}; the columns are {listing(names)}"


def as_flag(option: str, value: str) -> str:
    """An option with its value, as it can be pasted into a shell."""
    return f"{option}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"


def earlier_outputs(header: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where an earlier run put columns of these names.

    Every run wrote the first two, and the rest only with the third. Others are the user's own.
    """
    folded = [fold(name) for name in header]
    taken = {name: folded.index(fold(name)) for name in names if fold(name) in folded}
    if len(taken) < 2 or not taken.keys() >= {*names[:2]}:
        return {}
    return taken if taken.keys() >= {*names[:3]} else {name: taken[name] for name in names[:2]}
