"""SimpleRE's model inputs: a text, followed by as many pairs as fit (the paper's BRS layout)."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

from ecre_models.errors import Rejected
from ecre_models.nn.inputs import SequenceInput
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.windows import Speaker, TokenRanges, window_ranges_of
from ecre_models.text.names.mentions import Mention
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

_MARKERS = {"BRS-v2": 0, "BRS": 1, "SEP": 1, "BRS-v3": 2}
"""A pair's marker is the token before its subject (0), after it (1), or after its object (2)."""


@dataclass(frozen=True, slots=True, eq=False)
class TokenizedArgument:
    """A subject or an object: its name, the name's tokens, and its mentions in the text."""

    name: str
    token_ids: list[int]
    mentions: list[Mention]

    def within(self, ranges: Sequence[range]) -> list[Mention]:
        """Return the mentions that begin in some ranges of tokens."""
        mentions: list[Mention] = []
        for tokens in ranges:
            first, last = (bisect_left(self.mentions, (at,)) for at in (tokens.start, tokens.stop))
            mentions += self.mentions[first:last]
        return mentions


ArgumentPair = tuple[TokenizedArgument, TokenizedArgument]


@dataclass(frozen=True, slots=True)
class PairInput(SequenceInput):
    """The sequence `[CLS] text [SEP] s1 [CLS] o1 [SEP] ... sn [CLS] on [SEP]`.

    It has one output for each pair and label.
    """

    pairs: list[int]
    """Which of the document's pairs these are."""

    markers: list[int]
    """The position of each pair's `[CLS]`."""

    mentions: list[list[int]]
    """The positions at which s1, o1, s2, o2 and so on appear."""

    ranges: TokenRanges
    """The document's tokens that the text consists of."""


class PairInputBuilder:
    """Writes a document's pairs after the windows of its text."""

    def __init__(
        self, mode: DocumentMode, tokenizer: Tokenizer, max_tokens: int, label_count: int
    ) -> None:
        self._layout = mode.method.layout
        self._most_pairs = mode.pairs_in_a_pass
        self._tokenizer = tokenizer
        self._max_tokens = max_tokens
        self._label_count = label_count
        self.longest_piece = max_tokens // 8

    def inputs(
        self, pieces: Pieces, speakers: Sequence[Speaker], pairs: Sequence[ArgumentPair]
    ) -> list[PairInput]:
        """Return model inputs that hold each pair whole, at least once."""
        longest = max(map(_token_count, pairs))
        if longest > self._max_tokens // 2:
            raise Rejected(
                f"a pair's names take {longest} tokens, over the limit of {self._max_tokens // 2}"
            )
        room = self._max_tokens - 2
        windows = window_ranges_of(pieces, speakers, room - max(self._max_tokens // 8, longest))
        inputs = []
        for ranges, members in zip(windows, _pairs_by_window(pairs, windows), strict=True):
            room_for_pairs = room - sum(map(len, ranges))
            for group in _groups_that_fit(pairs, members, room_for_pairs, self._most_pairs):
                inputs.append(self._input(pieces, ranges, pairs, group))
        return inputs

    def _input(
        self, pieces: Pieces, ranges: TokenRanges, pairs: Sequence[ArgumentPair], group: list[int]
    ) -> PairInput:
        cls, sep = self._tokenizer.cls, self._tokenizer.sep
        shown = [token for part in ranges for token in part]
        position_of = {token: position for position, token in enumerate(shown, start=1)}
        token_ids = [cls, *(pieces.token_ids[token] for token in shown), sep]
        first_part, markers, mentions = len(token_ids), [], []
        for index in group:
            separators = [len(token_ids) - 1]
            for argument in pairs[index]:
                in_text = [
                    position_of[token]
                    for mention in argument.within(ranges)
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
        return PairInput(token_ids, first_part, outputs, group, markers, mentions, ranges)


def _token_count(pair: ArgumentPair) -> int:
    return len(pair[0].token_ids) + len(pair[1].token_ids) + 2


def _pairs_by_window(
    pairs: Sequence[ArgumentPair], windows: Sequence[TokenRanges]
) -> list[list[int]]:
    """Return the pairs to score in each window: those whose arguments both appear in it.

    A pair that shares no window is scored where each of its arguments first appears.
    """
    arguments = {argument for pair in pairs for argument in pair}
    mentions = [(m.first_token, argument) for argument in arguments for m in argument.mentions]
    mentions.sort(key=itemgetter(0))
    starts = [start for start, _ in mentions]
    seen: dict[TokenizedArgument, set[int]] = {argument: set() for argument in arguments}
    for n, ranges in enumerate(windows):
        for tokens in ranges:
            first, last = bisect_left(starts, tokens.start), bisect_left(starts, tokens.stop)
            for _, argument in mentions[first:last]:
                seen[argument].add(n)
    members: list[list[int]] = [[] for _ in windows]
    for index, pair in enumerate(pairs):
        with_subject, with_object = seen[pair[0]], seen[pair[1]]
        chosen = with_subject & with_object
        if not chosen:
            chosen = {min(own) for own in (with_subject, with_object) if own}
        for n in chosen or {0}:
            members[n].append(index)
    return members


def _groups_that_fit(
    pairs: Sequence[ArgumentPair], members: list[int], room: int, most: int | None
) -> Iterator[list[int]]:
    """Yield the pairs in order, in groups of at most `room` tokens and `most` pairs."""
    group: list[int] = []
    used = 0
    for index in members:
        if used + _token_count(pairs[index]) > room or len(group) == most:
            yield group
            group, used = [], 0
        group.append(index)
        used += _token_count(pairs[index])
    if group:
        yield group
