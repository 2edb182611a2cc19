"""The SimpleRE architecture, as the task uses it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

from ecre_models.data.records import Document, EntityPair, Span
from ecre_models.errors import Skipped
from ecre_models.manifest import Manifest
from ecre_models.nn.inputs import Infer
from ecre_models.tasks.base import Example
from ecre_models.tasks.relations.candidates import candidates
from ecre_models.tasks.relations.labels.gold import training_pairs
from ecre_models.tasks.relations.reading.architecture import (
    ArgumentLocation,
    DocumentScores,
    FoundMention,
    PairScores,
    RelationArchitecture,
    normalized,
)
from ecre_models.tasks.relations.reading.modes import DocumentMode
from ecre_models.tasks.relations.reading.sentences import Sentences
from ecre_models.tasks.relations.reading.windows import Speaker, TokenRanges
from ecre_models.tasks.relations.simplere.inputs import (
    ArgumentPair,
    PairInput,
    PairInputBuilder,
    TokenizedArgument,
)
from ecre_models.text.names.joining import Entity
from ecre_models.text.names.mentions import MentionFinder
from ecre_models.text.segments import Segment, parts_of, turns_of
from ecre_models.text.tokenizer import Tokenizer, Tokens
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from ecre_models.nn.encoder.model import Encoder
    from ecre_models.nn.network import Network


@dataclass(frozen=True, slots=True)
class PairFeatures:
    """A document's candidate pairs, and the model inputs that hold them."""

    pairs: list[ArgumentPair]
    inputs: list[PairInput]
    is_dialogue: bool
    text: str
    sentences: Sentences

    def locate(self, argument: TokenizedArgument, ranges: TokenRanges) -> ArgumentLocation:
        """Locate an argument at its first mention in the window, or else in the document."""
        mention = next(iter(argument.within(ranges) or argument.mentions), None)
        turn = mention.segment if mention and self.is_dialogue else None
        span = mention.span if mention else None
        return ArgumentLocation(argument.name, turn, span, _entity(argument))

    def evidence(self, pair: ArgumentPair, ranges: TokenRanges) -> Span | None:
        """Return the subject's sentence that is nearest to the object, if both are in the text."""
        subjects, objects = (one.within(ranges) or one.mentions[:1] for one in pair)
        nearest = self.sentences.nearest(subjects, objects)
        return self.sentences.span_around(nearest[0][0]) if nearest else None

    def mentions(self) -> list[FoundMention]:
        """Return the arguments' mentions. A name that is not in the text has one with no span."""
        arguments = {id(argument): argument for pair in self.pairs for argument in pair}
        return [
            FoundMention.at(span, self.text, argument.name, _entity(argument))
            for argument in arguments.values()
            for span in [mention.span for mention in argument.mentions] or [None]
        ]


class SimpleRE(RelationArchitecture[PairFeatures]):
    """The paper's architecture, which scores the pairs that are written after the text."""

    def __init__(self, mode: DocumentMode, manifest: Manifest, tokenizer: Tokenizer) -> None:
        self._mode, self._labels, self._tokenizer = mode, manifest.labels, tokenizer
        self._builder = PairInputBuilder(mode, tokenizer, manifest.max_tokens, len(manifest.labels))

    def featurize(self, document: Document) -> PairFeatures:
        turns = turns_of(document)
        return self._features(document, turns, candidates(document, turns))

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.tasks.relations.simplere.network import SimpleRENetwork

        return SimpleRENetwork(encoder, len(self._labels), self._mode)

    def examples(self, document: Document) -> list[Example]:
        turns = turns_of(document)
        labelled = training_pairs(document, candidates(document, turns))
        targets = [self._mode.targets(own, self._labels) for own in labelled.values()]
        return [
            Example(model_input, [target for pair in model_input.pairs for target in targets[pair]])
            for model_input in self._features(document, turns, list(labelled)).inputs
        ]

    def scores(
        self, featurized: Sequence[PairFeatures], infer: Infer, threshold: float
    ) -> list[DocumentScores]:
        answers = iter(infer([one for features in featurized for one in features.inputs]))
        documents = []
        for features in featurized:
            pairs = []
            for one in features.inputs:
                rows = next(answers).reshape(-1, len(self._labels)).tolist()
                for pair, probabilities in zip(one.pairs, rows, strict=True):
                    subject, other = features.pairs[pair]
                    ends = features.locate(subject, one.ranges), features.locate(other, one.ranges)
                    is_related = max(probabilities) > threshold
                    evidence = (
                        features.evidence((subject, other), one.ranges) if is_related else None
                    )
                    pairs.append(
                        PairScores(pair, *ends, probabilities, [evidence] * len(self._labels))
                    )
            documents.append(DocumentScores(pairs, features.mentions()))
        return documents

    def _features(
        self, document: Document, turns: list[Segment], pairs: Sequence[EntityPair]
    ) -> PairFeatures:
        if not pairs:
            raise Skipped("no pair to judge: that takes two speakers or entities, or entity_pairs")
        segments = parts_of(document, turns)
        tokens = self._tokenizer.encode([segment.text for segment in segments])
        pieces = Pieces.cut(tokens.ids, self._builder.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        finder = MentionFinder(segments, tokens)

        @cache
        def argument(name: str, span: Span | None) -> TokenizedArgument:
            mentions = finder.at(name, span) if span else finder.of_name(name)
            return TokenizedArgument(name, self._tokenizer.ids(name), mentions)

        arguments = [
            (argument(pair.subject, pair.subject_span), argument(pair.object, pair.object_span))
            for pair in pairs
        ]
        inputs = self._builder.inputs(pieces, list(_speakers(segments, tokens)), arguments)
        bounds = [0, *accumulate(map(len, tokens.ids))]
        sentences = Sentences.of(segments, bounds, finder, is_dialogue=bool(turns))
        return PairFeatures(arguments, inputs, bool(turns), document.text or "", sentences)


def _entity(argument: TokenizedArgument) -> Entity:
    return Entity(normalized(argument.name), argument.name, None)


def _speakers(segments: Sequence[Segment], tokens: Tokens) -> Iterator[Speaker]:
    """Yield each segment's speaker, with the number of tokens up to the end of their name."""
    first = offset = 0
    for (text, _, name, _), ids in zip(segments, tokens.ids, strict=True):
        end = offset + text.find(name) + len(name) if name else -1
        after_name = bisect_right(tokens.starts, end, first, first + len(ids))
        yield Speaker(name or None, after_name - first)
        first, offset = first + len(ids), offset + len(text) + 1
