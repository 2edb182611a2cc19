"""SimpleRE behind the Task interface."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

from ecre_models.errors import InputError, Skipped
from ecre_models.manifest import Manifest
from ecre_models.metrics import Figure, Score
from ecre_models.records import Document, EntityPair, Span
from ecre_models.relations.brs import ArgumentPair, PairPrompt, Prompter
from ecre_models.relations.candidates import candidates
from ecre_models.relations.decoding import decode
from ecre_models.relations.labels import gold_triples, training_pairs
from ecre_models.relations.mentions import Argument, MentionFinder
from ecre_models.relations.settings import RECIPES, Method
from ecre_models.relations.views import Speaker, View
from ecre_models.task import Example, Finding, Infer, Task
from ecre_models.text.segments import Segment, given_clauses, turns_of
from ecre_models.text.tokenizer import Tokenizer
from ecre_models.text.windows import Pieces

if TYPE_CHECKING:
    from tokenizers import Encoding

    from ecre_models.encoder import Encoder
    from ecre_models.network import Network


class Relation(Finding):
    subject: str
    object: str
    relation: str
    score: float
    subject_turn: int | None
    object_turn: int | None
    subject_start: int | None
    subject_end: int | None
    object_start: int | None
    object_end: int | None


@dataclass(frozen=True, slots=True)
class Passage:
    pairs: list[ArgumentPair]
    prompts: list[PairPrompt]
    is_dialogue: bool


class Relations(Task[Method, Passage, Relation]):
    name = "relations"
    table = "relations"
    input_columns = ("entities", "entity_pairs")
    label_column = "relations"
    method_type = Method
    finding_type = Relation
    recipes = RECIPES
    thresholds = tuple(percent / 100 for percent in range(51))

    def __init__(self, manifest: Manifest, tokenizer: Tokenizer) -> None:
        super().__init__(manifest, tokenizer)
        self.prompter = Prompter(tokenizer, manifest.max_tokens, len(manifest.labels))

    @classmethod
    def fit(cls, method: Method, documents: Sequence[Document]) -> tuple[Method, list[str]]:
        counts = Counter(label for document in documents for *_, label in gold_triples(document))
        if not counts:
            raise InputError("no row's `relations` has a label; add rows that hold a relation")
        return method, sorted(counts, key=lambda label: (-counts[label], label))

    def passage(self, document: Document) -> Passage:
        turns = turns_of(document)
        return self._passage(document, turns, candidates(document, turns))

    def network(self, encoder: Encoder) -> Network:
        from ecre_models.relations.network import PairNetwork

        return PairNetwork(encoder, len(self.manifest.labels), self.method)

    def examples(self, document: Document) -> list[Example]:
        turns = turns_of(document)
        labelled = training_pairs(document, candidates(document, turns))
        targets = [
            [float(label in labels) for label in self.manifest.labels]
            for labels in labelled.values()
        ]
        return [
            Example(prompt, [target for pair in prompt.pairs for target in targets[pair]])
            for prompt in self._passage(document, turns, list(labelled)).prompts
        ]

    def find(
        self, passages: Sequence[Passage], infer: Infer, threshold: float
    ) -> list[list[Relation]]:
        answers = iter(infer([prompt for passage in passages for prompt in passage.prompts]))
        return [
            self._relations(passage, list(islice(answers, len(passage.prompts))), threshold)
            for passage in passages
        ]

    def score(self, document: Document, findings: Sequence[Relation]) -> list[Figure]:
        gold, commonest = gold_triples(document), self.manifest.labels[0]
        found = {(finding.subject, finding.object, finding.relation) for finding in findings}
        guessed = {
            (p.subject, p.object, commonest) for p in candidates(document, turns_of(document))
        }
        rule = f"{commonest} for every pair"
        return [Figure("relations", Score.of(found, gold), rule, Score.of(guessed, gold))]

    def _passage(
        self, document: Document, turns: list[Segment], pairs: Sequence[EntityPair]
    ) -> Passage:
        if not pairs:
            raise Skipped("no pair to judge: that takes two speakers or entities, or entity_pairs")
        segments = turns or given_clauses(document) or [Segment(document.text or "", 0)]
        encodings = self.tokenizer.encode([segment.text for segment in segments])
        pieces = Pieces.cut([encoding.ids for encoding in encodings], self.prompter.longest_piece)
        if not pieces:
            raise Skipped("the text has no words")
        finder = MentionFinder(segments, encodings)

        @cache
        def argument(name: str, span: Span | None) -> Argument:
            mentions = finder.at(name, span) if span else finder.of_name(name)
            return Argument(name, self.tokenizer.ids(name), mentions)

        arguments = [
            (argument(pair.subject, pair.subject_span), argument(pair.object, pair.object_span))
            for pair in pairs
        ]
        speakers = [_speaker(*both) for both in zip(segments, encodings, strict=True)]
        prompts = self.prompter.prompts(pieces, speakers, arguments)
        return Passage(arguments, prompts, bool(turns))

    def _relations(
        self, passage: Passage, answers: list[list[float]], threshold: float
    ) -> list[Relation]:
        """A pair that was scored in several windows gets each label's highest probability."""
        labels = self.manifest.labels
        scored: list[list[tuple[list[float], PairPrompt]]] = [[] for _ in passage.pairs]
        for prompt, answer in zip(passage.prompts, answers, strict=True):
            for n, pair in enumerate(prompt.pairs):
                scored[pair].append((answer[n * len(labels) : (n + 1) * len(labels)], prompt))
        relations = []
        for arguments, seen in zip(passage.pairs, scored, strict=True):
            best = [max(column) for column in zip(*(row for row, _ in seen), strict=True)]
            for label in decode(best, threshold):
                view = next(prompt.view for row, prompt in seen if row[label] == best[label])
                relations.append(_relation(passage, arguments, view, labels[label], best[label]))
        return relations


def _speaker(segment: Segment, encoding: Encoding) -> Speaker:
    if not (name := segment.speaker):
        return Speaker(None, 0)
    end = segment.text.find(name) + len(name)
    return Speaker(name, sum(start <= end for start, _ in encoding.offsets))


def _relation(
    passage: Passage, arguments: ArgumentPair, view: View, label: str, score: float
) -> Relation:
    """Each argument is placed at its first mention in the window that gave the score."""
    fields: dict[str, object] = {"relation": label, "score": score}
    for role, argument in zip(("subject", "object"), arguments, strict=True):
        mention = next(iter(argument.within(view) or argument.mentions), None)
        start, end = mention.span if mention and mention.span else (None, None)
        turn = mention.segment if mention and passage.is_dialogue else None
        fields |= {role: argument.name, f"{role}_turn": turn}
        fields |= {f"{role}_start": start, f"{role}_end": end}
    return Relation.model_validate(fields)
