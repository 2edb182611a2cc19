"""The BERT relation token sequence: a text, followed by as many pairs as fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ecre_models.errors import Rejected
from ecre_models.packing import Prompt
from ecre_models.relations.mentions import Argument
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

ArgumentPair = tuple[Argument, Argument]


@dataclass(frozen=True, slots=True)
class PairPrompt(Prompt):
    """`[CLS] text [SEP] s1 [CLS] o1 [SEP] ... sn [CLS] on [SEP]`. Each pair has an output a label."""

    pairs: list[int]
    """Which of the document's pairs these are."""

    markers: list[int]
    """The position of each pair's `[CLS]`."""

    mentions: list[list[int]]
    """The positions at which s1, o1, s2, o2 and so on appear."""

    window: tuple[int, int]
    """The range of the document's tokens that it holds."""


class Prompter:
    def __init__(self, tokenizer: Tokenizer, max_tokens: int, label_count: int) -> None:
        self._tokenizer = tokenizer
        self._max_tokens = max_tokens
        self._label_count = label_count
        self._pair_room = max_tokens // 8
        self.longest_piece = max_tokens // 8

    def prompts(self, pieces: Pieces, pairs: Sequence[ArgumentPair]) -> list[PairPrompt]:
        """Sequences that hold each pair at least once, whole."""
        longest = max(map(_size, pairs))
        if longest > self._max_tokens // 2:
            raise Rejected(
                f"a pair's names take {longest} tokens, over the limit of {self._max_tokens // 2}"
            )
        budget = self._max_tokens - 2 - max(self._pair_room, longest)
        windows = [
            (pieces.bounds[window.pieces.start], pieces.bounds[window.pieces.stop])
            for window in pieces.tile(budget, margin=budget // 6)
        ]
        return [
            self._prompt(pieces, window, pairs, group)
            for window, members in zip(windows, _assign(pairs, windows), strict=True)
            for group in _fill(pairs, members, self._max_tokens - 2 - (window[1] - window[0]))
        ]

    def _prompt(
        self,
        pieces: Pieces,
        window: tuple[int, int],
        pairs: Sequence[ArgumentPair],
        group: list[int],
    ) -> PairPrompt:
        cls, sep = self._tokenizer.cls, self._tokenizer.sep
        start, stop = window
        token_ids = [cls, *pieces.token_ids[start:stop], sep]
        first_part, markers, mentions = len(token_ids), [], []
        for index in group:
            for argument, closer in zip(pairs[index], (cls, sep), strict=True):
                in_text = [
                    1 + position - start
                    for mention in argument.within(start, stop)
                    for position in range(mention.first_token, min(mention.last_token, stop))
                ]
                # An argument that this stretch of text does not name is known by its name alone.
                in_pair = range(len(token_ids), len(token_ids) + len(argument.token_ids) + 1)
                mentions.append(in_text or list(in_pair))
                token_ids += [*argument.token_ids, closer]
            markers.append(len(token_ids) - len(pairs[index][1].token_ids) - 2)
        outputs = len(group) * self._label_count
        return PairPrompt(token_ids, first_part, outputs, group, markers, mentions, window)


def _size(pair: ArgumentPair) -> int:
    return len(pair[0].token_ids) + len(pair[1].token_ids) + 2


def _assign(pairs: Sequence[ArgumentPair], windows: Sequence[tuple[int, int]]) -> list[list[int]]:
    """For each window, the pairs to score there: those whose arguments both appear in it.

    A pair that shares no window is scored where each of its arguments first appears.
    """
    arguments = {id(argument): argument for pair in pairs for argument in pair}
    seen = {
        key: {n for n, window in enumerate(windows) if argument.within(*window)}
        for key, argument in arguments.items()
    }
    members: list[list[int]] = [[] for _ in windows]
    for index, pair in enumerate(pairs):
        first, second = (seen[id(argument)] for argument in pair)
        for n in first & second or {min(places) for places in (first, second) if places} or {0}:
            members[n].append(index)
    return members


def _fill(pairs: Sequence[ArgumentPair], members: list[int], room: int) -> Iterator[list[int]]:
    """The pairs in order, in groups of at most `room` tokens."""
    group: list[int] = []
    used = 0
    for index in members:
        if used + _size(pairs[index]) > room:
            yield group
            group, used = [], 0
        group.append(index)
        used += _size(pairs[index])
    if group:
        yield group
