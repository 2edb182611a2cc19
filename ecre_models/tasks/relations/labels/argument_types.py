"""The types of entity between which each relation holds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ecre_models.data.records import Document
from ecre_models.tasks.relations.config import ANY_TYPE, Method
from ecre_models.tasks.relations.labels.entities import GoldEntities
from ecre_models.tasks.relations.labels.gold import gold_triples


def argument_types_in(documents: Sequence[Document]) -> dict[str, set[tuple[str, str]]]:
    """Return the types of the subject and the object that each label is seen with, if any."""
    seen = defaultdict(set)
    for document in documents:
        types = {one.name: one.type for one in GoldEntities(document).entities if one.type}
        for subject, other, label in gold_triples(document):
            if subject in types or other in types:
                seen[label].add((types.get(subject, ANY_TYPE), types.get(other, ANY_TYPE)))
    return seen


class TypeConstraints:
    """Says which labels a pair may have, by its types. An argument with no type fits any."""

    def __init__(self, method: Method, labels: Sequence[str]) -> None:
        self._index = {name: n for n, name in enumerate([*(method.entity_types or []), None])}
        self._allowed = np.zeros((len(self._index), len(self._index), len(labels)), bool)
        for n, label in enumerate(labels):
            for types in method.argument_types.get(label) or [(ANY_TYPE, ANY_TYPE)]:
                subjects, objects = map(self._fitting, types)
                self._allowed[np.ix_(subjects, objects, [n])] = True
        self._any_allowed = self._allowed.sum(axis=-1) > 0

    def labels(self, subject: str | None, other: str | None) -> NDArray[np.bool_]:
        """Return whether each label may hold between a subject and an object of these types."""
        allowed: NDArray[np.bool_] = self._allowed[
            self._index.get(subject, -1), self._index.get(other, -1)
        ]
        return allowed

    def pairs(self, types: Sequence[str | None]) -> NDArray[np.bool_]:
        """Return whether any label may hold between each two of some arguments, as a matrix."""
        indexes = [self._index.get(name, -1) for name in types]
        allowed: NDArray[np.bool_] = self._any_allowed[np.ix_(indexes, indexes)]
        return allowed

    def _fitting(self, wanted: str) -> list[int]:
        return [
            n for name, n in self._index.items() if wanted == ANY_TYPE or name in (wanted, None)
        ]
