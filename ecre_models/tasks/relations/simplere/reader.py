"""From a document to its pairs' sequences, and from their answers to verdicts."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ecre_models.data.records import Document, EntityPair, Span
from ecre_models.errors import Skipped
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example
from ecre_models.tasks.relations.candidates import candidates
from ecre_models.tasks.relations.labels.gold import training_pairs
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.reader import Place, Reader, Verdict
from ecre_models.tasks.relations.reading.windows import Speaker, View
from ecre_models.tasks.relations.simplere.inputs import Argument, ArgumentPair, PairInput, Prompter
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer, Tokens
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


@dataclass(frozen=True, slots=True)
class Passage:
    pairs: list[ArgumentPair]
    prompts: list[PairInput]
    is_dialogue: bool

    def place(self, argument: Argument, view: View) -> Place:
        """At its first mention in the window, or else in the document."""
        mention = next(iter(argument.within(view) or argument.mentions), None)
        turn = mention.segment if mention and self.is_dialogue else None
        return Place(argument.name, turn, mention.span if mention else None)


class SequenceReader(Reader[Passage]):
    def __init__(self, mode: DocumentMode, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self._mode, self._labels, self._tokenizer = mode, manifest.labels, tokenizer
        self._prompter = Prompter(mode, tokenizer, manifest.max_tokens, len(manifest.labels))

    def featurize(self, document: Document) -> Passage:
        turns = turns_of(document)
        return self._passage(document, turns, candidates(document, turns))

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.relations.simplere.network import PairNetwork

        return PairNetwork(encoder, len(self._labels), self._mode)

    def examples(self, document: Document) -> list[Example]:
        turns = turns_of(document)
        labelled = training_pairs(document, candidates(document, turns))
        targets = [self._mode.targets(own, self._labels) for own in labelled.values()]
        return [
            Example(prompt, [target for pair in prompt.pairs for target in targets[pair]])
            for prompt in self._passage(document, turns, list(labelled)).prompts
        ]

    def verdicts(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> Iterator[Verdict]:
        asked = [(n, prompt) for n, passage in enumerate(passages) for prompt in passage.prompts]
        width = len(self._labels)
        for (n, prompt), answer in zip(asked, infer([p for _, p in asked]), strict=True):
            for pair, chances in zip(prompt.pairs, answer.reshape(-1, width).tolist(), strict=True):
                first, second = (passages[n].place(a, prompt.view) for a in passages[n].pairs[pair])
                yield Verdict(n, pair, first, second, chances)

    def _passage(
        self, document: Document, turns: list[Segment], pairs: Sequence[EntityPair]
    ) -> Passage:
        if not pairs:
            raise Skipped("no pair to judge: that takes two speakers or entities, or entity_pairs")
        segments = parts_of(document, turns)
        tokens = self._tokenizer.encode([segment.text for segment in segments])
        pieces = Pieces.cut(tokens.ids, self._prompter.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        finder = MentionFinder(segments, tokens)

        @cache
        def argument(name: str, span: Span | None) -> Argument:
            mentions = finder.at(name, span) if span else finder.of_name(name)
            return Argument(name, self._tokenizer.ids(name), mentions)

        arguments = [
            (argument(pair.subject, pair.subject_span), argument(pair.object, pair.object_span))
            for pair in pairs
        ]
        prompts = self._prompter.prompts(pieces, list(_speakers(segments, tokens)), arguments)
        return Passage(arguments, prompts, bool(turns))


def _speakers(segments: Sequence[Segment], tokens: Tokens) -> Iterator[Speaker]:
    first = offset = 0
    for (text, _, name, _), ids in zip(segments, tokens.ids, strict=True):
        end = offset + text.find(name) + len(name) if name else -1
        after_name = bisect_right(tokens.starts, end, first, first + len(ids))
        yield Speaker(name or None, after_name - first)
        first, offset = first + len(ids), offset + len(text) + 1
