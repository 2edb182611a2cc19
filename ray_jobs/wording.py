"""Counts and lists, in words."""

from collections.abc import Iterable
from itertools import islice


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_lines(most: int, lines: Iterable[str], noun: str) -> list[str]:
    """Indented, and with a count of the rest."""
    rest = iter(lines)
    shown, others = list(islice(rest, most)), sum(1 for _ in rest)
    return [f"  {line}" for line in shown + [f"and {counted(others, noun)}"] * bool(others)]
