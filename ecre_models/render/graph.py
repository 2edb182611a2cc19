"""Links between names, laid out around an ellipse."""

import cmath
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ecre_models.data.links import Link

MOST_NAMES = 10
WIDTH = 440
_MARGIN, _CLEARANCE, _BEND = complex(70, 34), 12, 42


class Node(NamedTuple):
    name: str
    at: complex
    is_above: bool
    """Whether the name stands over its dot, or under it."""


class Edge(NamedTuple):
    """A quadratic curve, for one link."""

    link: int
    start: complex
    control: complex
    end: complex
    label_at: complex


class Graph(NamedTuple):
    size: complex
    nodes: list[Node]
    edges: list[Edge]
    other_names: int


def graph_of(links: Sequence[Link]) -> Graph:
    """Of too many names, it has those of the best links."""
    best_first = sorted(links, key=lambda link: -(link.score or 0))
    every = list(dict.fromkeys(end.words for link in best_first for end in link.ends))
    names = every[:MOST_NAMES]
    size = complex(WIDTH, 130 if len(names) <= 2 else 200 + 20 * len(names))
    radius, places = size / 2 - _MARGIN, {}
    for n, name in enumerate(names):
        way = cmath.rect(1, math.pi + math.tau * n / len(names))
        places[name] = size / 2 + complex(way.real * radius.real, way.imag * radius.imag)

    edges: list[Edge] = []
    drawn: Counter[tuple[str, str]] = Counter()
    for n, link in enumerate(links):
        tail, head = (end.words for end in link.ends)
        if tail != head and {tail, head} <= places.keys():
            drawn[tail, head] += 1
            edges.append(_edge(n, places[tail], places[head], drawn[tail, head]))
    nodes = [Node(name, at, at.imag < size.imag / 2 - 1) for name, at in places.items()]
    return Graph(size, nodes, edges, len(every) - len(names))


def _edge(link: int, tail: complex, head: complex, lane: int) -> Edge:
    """It bends to its left, so that the two directions keep apart."""
    way = (head - tail) / abs(head - tail)
    control = (tail + head) / 2 - 1j * way * _BEND * (lane - 0.3)
    start, end = (at + _CLEARANCE * (control - at) / abs(control - at) for at in (tail, head))
    # Off the middle, where the edges of a full graph cross.
    return Edge(link, start, control, end, 0.36 * start + 0.48 * control + 0.16 * end)
