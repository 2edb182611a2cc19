"""Counts and lists, in words."""

from collections.abc import Iterable
from itertools import islice


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in `1 row` or `1,200 rows`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def first_lines(most: int, lines: Iterable[str], noun: str) -> list[str]:
    """Return the first `most` lines, indented, and a line that counts any others."""
    rest = iter(lines)
    shown = list(islice(rest, most))
    if others := sum(1 for _ in rest):
        shown.append(f"and {counted(others, noun)}")
    return [f"  {line}" for line in shown]


def printable(label: str) -> str:
    """Return a user's label for a terminal, with any control characters escaped."""
    return label if label.isprintable() else repr(label)
