"""The BERT relation token sequence: a text, followed by as many pairs as fit."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ecre_models.errors import Rejected
from ecre_models.nn.inputs import SequenceInput
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.windows import Speaker, View, views_of
from ecre_models.text.names.mentions import Mention
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

_MARKERS = {"BRS-v2": 0, "BRS": 1, "SEP": 1, "BRS-v3": 2}
"""Which is a pair's own: the token before its subject, between the two, or after its object."""


@dataclass(frozen=True, slots=True, eq=False)
class Argument:
    name: str
    token_ids: list[int]
    mentions: list[Mention]

    def within(self, ranges: Sequence[range]) -> list[Mention]:
        """The mentions that begin in some ranges of tokens."""
        mentions: list[Mention] = []
        for tokens in ranges:
            first, last = (bisect_left(self.mentions, (at,)) for at in (tokens.start, tokens.stop))
            mentions += self.mentions[first:last]
        return mentions


ArgumentPair = tuple[Argument, Argument]


@dataclass(frozen=True, slots=True)
class PairInput(SequenceInput):
    """`[CLS] text [SEP] s1 [CLS] o1 [SEP] ... sn [CLS] on [SEP]`: a logit a pair and label."""

    pairs: list[int]
    """Which of the document's pairs these are."""

    markers: list[int]
    """The position of each pair's `[CLS]`."""

    mentions: list[list[int]]
    """The positions at which s1, o1, s2, o2 and so on appear."""

    view: View


class Prompter:
    def __init__(
        self, mode: DocumentMode, tokenizer: Tokenizer, max_tokens: int, label_count: int
    ) -> None:
        self._layout = mode.method.layout
        self._most_pairs = mode.pairs_in_a_pass
        self._tokenizer = tokenizer
        self._max_tokens = max_tokens
        self._label_count = label_count
        self.longest_piece = max_tokens // 8

    def prompts(
        self, pieces: Pieces, speakers: Sequence[Speaker], pairs: Sequence[ArgumentPair]
    ) -> list[PairInput]:
        """Sequences that hold each pair at least once, whole."""
        longest = max(map(_size, pairs))
        if longest > self._max_tokens // 2:
            raise Rejected(
                f"a pair's names take {longest} tokens, over the limit of {self._max_tokens // 2}"
            )
        room = self._max_tokens - 2
        views = views_of(pieces, speakers, room - max(self._max_tokens // 8, longest))
        return [
            self._prompt(pieces, view, pairs, group)
            for view, members in zip(views, _assign(pairs, views), strict=True)
            for group in _fill(pairs, members, room - sum(map(len, view)), self._most_pairs)
        ]

    def _prompt(
        self, pieces: Pieces, view: View, pairs: Sequence[ArgumentPair], group: list[int]
    ) -> PairInput:
        cls, sep = self._tokenizer.cls, self._tokenizer.sep
        shown = [token for part in view for token in part]
        position_of = {token: position for position, token in enumerate(shown, start=1)}
        token_ids = [cls, *(pieces.token_ids[token] for token in shown), sep]
        first_part, markers, mentions = len(token_ids), [], []
        for index in group:
            separators = [len(token_ids) - 1]
            for argument in pairs[index]:
                in_text = [
                    position_of[token]
                    for mention in argument.within(view)
                    for token in range(mention.first_token, mention.last_token)
                    if token in position_of
                ]
                # An argument that this stretch of text does not name is known by its name alone.
                in_pair = range(len(token_ids), len(token_ids) + len(argument.token_ids) + 1)
                mentions.append(in_text or list(in_pair))
                token_ids += [*argument.token_ids, sep]
                separators.append(len(token_ids) - 1)
            markers.append(separators[_MARKERS[self._layout]])
            token_ids[markers[-1]] = sep if self._layout == "SEP" else cls
        outputs = len(group) * self._label_count
        return PairInput(token_ids, first_part, outputs, group, markers, mentions, view)


def _size(pair: ArgumentPair) -> int:
    return len(pair[0].token_ids) + len(pair[1].token_ids) + 2


def _assign(pairs: Sequence[ArgumentPair], views: Sequence[View]) -> list[list[int]]:
    """For each view, the pairs to score there: those whose arguments both appear in it.

    A pair that shares no view is scored where each of its arguments first appears.
    """
    arguments = {argument for pair in pairs for argument in pair}
    seen = {a: {n for n, view in enumerate(views) if a.within(view)} for a in arguments}
    members: list[list[int]] = [[] for _ in views]
    for index, pair in enumerate(pairs):
        first, second = (seen[argument] for argument in pair)
        for n in first & second or {min(places) for places in (first, second) if places} or {0}:
            members[n].append(index)
    return members


def _fill(
    pairs: Sequence[ArgumentPair], members: list[int], room: int, most: int | None
) -> Iterator[list[int]]:
    """The pairs in order, in groups of at most `room` tokens and `most` pairs."""
    group: list[int] = []
    used = 0
    for index in members:
        if used + _size(pairs[index]) > room or len(group) == most:
            yield group
            group, used = [], 0
        group.append(index)
        used += _size(pairs[index])
    if group:
        yield group
