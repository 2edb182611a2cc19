"""A graph of the links between names, laid out around an ellipse.

A point is a complex number, x + yj, in the coordinates of an SVG picture.
"""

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
    """A name, and the position of its dot."""

    name: str
    at: complex
    is_above: bool
    """Whether the name stands over its dot, or under it."""


class Edge(NamedTuple):
    """The quadratic curve that draws one link. `link` is that link's index."""

    link: int
    start: complex
    control: complex
    end: complex
    label_at: complex


class Graph(NamedTuple):
    """The nodes and edges of a picture, and the number of names that it has no room for."""

    size: complex
    nodes: list[Node]
    edges: list[Edge]
    other_names: int


def graph_of(links: Sequence[Link]) -> Graph:
    """Return the graph of some links. It has the `MOST_NAMES` names with the best links."""
    best_first = sorted(links, key=lambda link: -(link.score or 0))
    all_names = list(dict.fromkeys(end.words for link in best_first for end in link.ends))
    names = all_names[:MOST_NAMES]
    size = complex(WIDTH, 130 if len(names) <= 2 else 200 + 20 * len(names))
    radius, places = size / 2 - _MARGIN, {}
    for n, name in enumerate(names):
        direction = cmath.rect(1, math.pi + math.tau * n / len(names))
        places[name] = size / 2 + complex(
            direction.real * radius.real, direction.imag * radius.imag
        )

    edges: list[Edge] = []
    drawn: Counter[tuple[str, str]] = Counter()
    for n, link in enumerate(links):
        tail, head = (end.words for end in link.ends)
        if tail != head and {tail, head} <= places.keys():
            drawn[tail, head] += 1
            edges.append(_edge(n, places[tail], places[head], drawn[tail, head]))
    nodes = [Node(name, at, at.imag < size.imag / 2 - 1) for name, at in places.items()]
    return Graph(size, nodes, edges, len(all_names) - len(names))


def _edge(link: int, tail: complex, head: complex, lane: int) -> Edge:
    """Return a link's curve, which bends to its left so that the two directions keep apart."""
    direction = (head - tail) / abs(head - tail)
    control = (tail + head) / 2 - 1j * direction * _BEND * (lane - 0.3)
    start, end = (at + _CLEARANCE * (control - at) / abs(control - at) for at in (tail, head))
    # The label is off the middle, because the edges of a full graph cross there.
    return Edge(link, start, control, end, 0.36 * start + 0.48 * control + 0.16 * end)
