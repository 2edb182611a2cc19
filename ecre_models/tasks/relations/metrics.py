"""The scores of mentions and entities, and the benchmarks' own scores of relations."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, harmonic_mean

import regex

from ecre_models.data.records import Document, EntityPair, Turn
from ecre_models.errors import InputError
from ecre_models.evaluation.metrics import Average, Metric, Score
from ecre_models.tasks.abilities import Find
from ecre_models.tasks.relations.candidates import CANDIDATE_MODES
from ecre_models.tasks.relations.findings import EntityMention, Relation
from ecre_models.tasks.relations.labels.entities import GoldEntities, with_names
from ecre_models.tasks.relations.labels.gold import found_triples, gold_triples
from ecre_models.text.segments import turns_of

Findings = Sequence[Sequence[Relation]]
_CAPITALIZED = regex.compile(r"\p{Lu}[\w-]*(?: \p{Lu}[\w-]*)*")


def score_entities(
    document: Document, mentions: Sequence[EntityMention], commonest_type: str | None
) -> list[Metric]:
    """Score the mentions' spans, the spans with their types, and the entities as sets of spans.

    A row with no `mentions` column does not say what it mentions, and counts for nothing.
    """
    text, gold = document.text or "", GoldEntities(document).entities
    if document.mentions is None:
        text, mentions = "", []
    found = {(one.start, one.end): one for one in mentions}
    guessed = {match.span() for match in _CAPITALIZED.finditer(text)}
    gold_types = {(span, entity.type) for entity in gold for span in entity.spans}
    gold_spans = {span for span, _ in gold_types}
    gold_groups = {frozenset(entity.spans) for entity in gold}

    def grouped_by(field: str) -> Score:
        groups = defaultdict(set)
        for span, mention in found.items():
            groups[getattr(mention, field)].add(span)
        return Score.of(set(map(frozenset, groups.values())), gold_groups)

    return [
        Metric(
            "mentions",
            Score.of(found.keys(), gold_spans),
            "every run of capitalized words",
            Score.of(guessed, gold_spans),
        ),
        Metric(
            "types",
            Score.of({(span, one.type) for span, one in found.items()}, gold_types),
            f"{commonest_type} for every found mention",
            Score.of({(span, commonest_type) for span in found}, gold_types),
        ),
        Metric(
            "entities", grouped_by("entity_id"), "equal names are one entity", grouped_by("text")
        ),
    ]


def macro(documents: Sequence[Document], findings: Findings, find: Find) -> Average:
    """Return SemEval-2010's mean over the gold labels. A finding is right in one direction only."""
    found: dict[str, set[object]] = defaultdict(set)
    gold: dict[str, set[object]] = defaultdict(set)
    for row, (document, own) in enumerate(zip(documents, findings, strict=True)):
        if document.mentions:
            for subject, other, name in gold_triples(document):
                gold[name].add((row, subject, other))
            for subject, other, name in found_triples(document, own):
                found[name].add((row, subject, other))
            continue
        labels = document.relations or []
        # Only their spans tell the direction between two arguments with one name.
        by_span = any(one.subject == one.object and one.subject_span for one in labels)
        for label in labels:
            for name in label.labels:
                gold[name].add((row, *_ends(label, by_span)))
        for finding in own:
            found[finding.relation].add((row, *_ends(finding, by_span)))
    scores = [Score.of(found[name], right) for name, right in gold.items()] or [Score()]
    return Average(*(fmean(getattr(score, name) for score in scores) for name in Average._fields))


def conversational(documents: Sequence[Document], findings: Findings, find: Find) -> Average:
    """Return DialogRE's F1c, for which each listed pair is judged again after every turn."""
    listed = (CANDIDATE_MODES["given"](with_names(document)) for document in documents)
    scores = [score for document in listed for score in _turn_by_turn(document, find)]
    scores = scores or [Score()]
    precision = fmean(score.precision if score.predicted else 100 for score in scores)
    recall = fmean(score.recall for score in scores)
    return Average(precision, recall, harmonic_mean([precision, recall]))


def _turn_by_turn(document: Document, find: Find) -> Iterable[Score]:
    """Return each pair's counts, added up over every prefix of the dialogue."""
    if not (lines := turns_of(document)):
        raise InputError("f1c is for dialogues, and a row has no turns; leave out --measure f1c")
    texts = [line.text.lower() for line in lines]

    def turns_until(words: str) -> int:
        """Count the turns until some words appear. By the last turn, all words count as seen."""
        turns = (n for n, text in enumerate(texts, 1) if words and words.lower() in text)
        return next(turns, len(texts))

    names = dict.fromkeys((pair.subject, pair.object) for pair in document.entity_pairs or [])
    since = {pair: max(map(turns_until, pair)) for pair in names}
    due: dict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    for gold in document.relations or []:
        triggers = dict(zip(gold.labels, gold.triggers or [], strict=False))
        due[gold.subject, gold.object] |= {x: turns_until(triggers.get(x, "")) for x in gold.labels}

    turns = document.turns or [Turn(speaker=one.speaker, text=one.words().text) for one in lines]
    pairs = [EntityPair(subject=subject, object=other) for subject, other in names]
    lengths = range(min(since.values(), default=len(turns) + 1), len(turns) + 1)
    prefixes = [Document(turns=turns[:length], entity_pairs=pairs) for length in lengths]
    totals = dict.fromkeys(names, Score())
    for length, found in zip(lengths, find(prefixes), strict=True):
        for pair in [pair for pair in names if since[pair] <= length]:
            early = {label for label, turn in due[pair].items() if turn > length}
            predicted = {f.relation for f in found if (f.subject, f.object) == pair}
            totals[pair] += Score.of(predicted - early, due[pair].keys() - early)
    return totals.values()


def _ends(pair: EntityPair | Relation, by_span: bool) -> tuple[object, object]:
    return (pair.subject_start, pair.object_start) if by_span else (pair.subject, pair.object)
