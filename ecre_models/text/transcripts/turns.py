"""Find the layout of a transcript, and cut the transcript into turns."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Set

import regex

from ecre_models.data.records import Span
from ecre_models.text.markup import PlainText
from ecre_models.text.transcripts.evidence import (
    Evidence,
    TurnSpan,
    count_labels,
    is_transcript,
    speaking_headings,
)
from ecre_models.text.transcripts.layouts import LAYOUTS, Layout
from ecre_models.text.transcripts.speakers import can_be_a_name, is_heading, is_too_long, speaker_of

_LINE = regex.compile(r"[^\s\ufeff](?:[^\r\n]*\S)?")
_BLANK_LINE = regex.compile(r"(?>\r\n?|\n)\h*[\r\n]")


def label_of(line: str) -> tuple[str | None, int]:
    """Return the speaker of one turn that is given as a line, and where their words begin."""
    plain = PlainText(line)
    start = len(plain.text) - len(plain.text.lstrip())
    for layout in LAYOUTS:
        if layout.name_is_alone or layout.evidence is Evidence.CONVERSATION:
            continue
        label = layout.label.match(plain.text, start)
        if label and not (layout.name_is_any_words and is_too_long(label["name"])):
            name = line[slice(*plain.source_span(*label.span("name")))]
            return name, plain.source_span(*label.span())[1]
    return None, 0


def read_transcript(text: str) -> list[TurnSpan]:
    """Return the turns, each from its name on, or nothing if the text is prose.

    A line with no name continues the turn before it. Lines before the first name are nobody's.
    """
    plain = PlainText(text)
    lines = [line.span() for line in _LINE.finditer(plain.text)]
    if len(lines) < 2 and not plain.cues:
        return []
    best: list[TurnSpan] = []
    most_labels = 0
    for layout in LAYOUTS:
        turns = _read_as(layout, plain, lines)
        if (labels := count_labels(turns)) > most_labels:
            best, most_labels = turns, labels
        if most_labels == len(lines):
            break
    return _in_source(best, plain, text) if plain.has_markup else best


def _read_as(layout: Layout, plain: PlainText, spans: list[Span]) -> list[TurnSpan]:
    """Return the turns that a text has in one layout, or nothing if the layout does not fit it."""
    text = plain.text
    if layout.clue not in text or (layout.follows_cue and not plain.cues):
        return []
    if layout.scene_heading and not any(layout.scene_heading.match(text, at) for at, _ in spans):
        return []
    labels = [layout.label.match(text, start) for start, _ in spans]
    if not any(labels):
        return []
    speakers = _speakers_named_like_headings(layout, plain, spans, labels)
    lines = list(_lines(layout, plain, spans, labels, speakers))
    if len(lines) < 2 and layout.evidence is not Evidence.NONE:
        return []
    if layout.name_is_alone:
        _unlabel_speech(lines)
    if layout.name_is_any_words:
        _resolve_speakers(lines)
    turns = _joined(lines, layout, plain)
    if layout.follows_cue and 2 * count_labels(turns) <= len(plain.cues):
        return []
    found = [label for label in labels if label and label["name"] not in speakers]
    return turns if is_transcript(layout.evidence, text, found, turns, len(lines)) else []


def _speakers_named_like_headings(
    layout: Layout, plain: PlainText, spans: list[Span], labels: list[regex.Match[str] | None]
) -> set[str]:
    """Return the labels, such as `Price`, that are usual headings and here name a speaker."""
    uses = Counter(label["name"] for label in labels if label)
    recurring = {name for name, count in uses.items() if count > 1 and is_heading(name)}
    if not recurring or not layout.may_match_headings:
        return set()
    lines = list(_lines(layout, plain, spans, labels, recurring))
    return speaking_headings(plain.text, _joined(lines, layout, plain))


def _lines(
    layout: Layout,
    plain: PlainText,
    spans: list[Span],
    labels: list[regex.Match[str] | None],
    speakers: Set[str],
) -> Iterator[TurnSpan]:
    """Yield each line but the notices, with the name in its label. A label may take two lines.

    The names in `speakers` are accepted whatever they look like.
    """
    previous_end = 0
    for (start, end), label in zip(spans, labels, strict=True):
        if start < previous_end:
            continue
        if layout.follows_cue and not _has_cue(plain, previous_end, start):
            label = None
        previous_end = end
        if layout.notice and layout.notice.match(plain.text, start):
            continue
        if label and (
            not layout.may_match_headings
            or label["name"] in speakers
            or can_be_a_name(label["name"])
        ):
            start, label_end = label.start("name"), label.start() + len(label[0].rstrip())
            previous_end = max(end, label_end)
            yield TurnSpan(start, previous_end, label["name"], label_end - start)
        else:
            yield TurnSpan(start, end)


def _unlabel_speech(lines: list[TurnSpan]) -> None:
    """Where two lines in a row look like names, treat the rarer one as speech, like `Thanks`.

    The last line is always speech.
    """
    uses = Counter(line.speaker for line in lines)
    for index in range(len(lines) - 1):
        name, following = lines[index].speaker, lines[index + 1].speaker
        if name and following:
            speech = index if uses[following] > uses[name] else index + 1
            lines[speech] = TurnSpan(lines[speech].start, lines[speech].end)
    lines[-1] = TurnSpan(lines[-1].start, lines[-1].end)


def _resolve_speakers(lines: list[TurnSpan]) -> None:
    """Replace each label by whom it names, and drop those that turn out to be words."""
    uses = Counter(line.speaker for line in lines)
    speakers = {label: speaker_of(label, uses) for label in uses if label}
    first = lines[0]
    if first.speaker and uses[first.speaker] == 1 and not first.has_words and lines[1].speaker:
        speakers[first.speaker] = None  # It introduces what follows, as in `What we took:`.
    for index, line in enumerate(lines):
        if line.speaker and (speaker := speakers[line.speaker]) != line.speaker:
            lines[index] = TurnSpan(
                line.start, line.end, speaker, line.label_length if speaker else 0
            )


def _joined(lines: list[TurnSpan], layout: Layout, plain: PlainText) -> list[TurnSpan]:
    """Join each line that has no label to the turn before it."""
    turns: list[TurnSpan] = []
    for line in lines:
        if line.speaker or not turns:
            turns.append(line)
            continue
        gap = turns[-1].end, line.start
        if layout.scene_heading and _BLANK_LINE.search(plain.text, *gap):
            turns.append(line)
        elif _has_cue(plain, *gap) or _LINE.search(plain.text, *gap):
            # The speaker goes on in a new turn, so that no turn quotes a timing or a notice.
            turns.append(line._replace(speaker=turns[-1].speaker))
        else:
            turns[-1] = turns[-1]._replace(end=line.end)
    return turns


def _has_cue(plain: PlainText, start: int, end: int) -> bool:
    """Return whether a subtitle begins between two offsets."""
    index = bisect_left(plain.cues, start)
    return index < len(plain.cues) and plain.cues[index] <= end


def _in_source(turns: list[TurnSpan], plain: PlainText, source: str) -> list[TurnSpan]:
    """Give turns of the plain text the offsets and the spelling that they have in the source."""
    placed = []
    spellings: dict[str | None, str] = {}
    for turn in turns:
        start, end = plain.source_span(turn.start, turn.end)
        label_end = start
        if turn.speaker and turn.label_length:
            _, name_end = plain.source_span(turn.start, turn.start + len(turn.speaker))
            label_end = end
            if (words_start := turn.start + turn.label_length) < turn.end:
                label_end, _ = plain.source_span(words_start, turn.end)
            spellings.setdefault(turn.speaker, source[start:name_end])
        placed.append(TurnSpan(start, end, spellings.get(turn.speaker), label_end - start))
    return placed
