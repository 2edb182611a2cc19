"""One input row, with its labels if it has any."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from ecre_models.errors import Rejected, first_problem

MAX_CHARACTERS = 2_000_000

Span = tuple[int, int]


def _encodable(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise ValueError(f"character {error.start} is half of a surrogate pair") from None
    return text


Text = Annotated[str, AfterValidator(_encodable)]
Name = Annotated[str, Field(pattern=r"\S")]
NameOrId = Annotated[str, Field(pattern=r"\S", coerce_numbers_to_str=True)]


class Record(BaseModel):
    """The base class of a document and its parts, which are immutable."""

    model_config = ConfigDict(frozen=True)

    def span(self, role: str) -> Span | None:
        """Return the span in the fields `ROLE_start` and `ROLE_end`, if both are set."""
        start, end = getattr(self, f"{role}_start"), getattr(self, f"{role}_end")
        return None if start is None or end is None else (start, end)


class Turn(Record):
    """One turn of a dialogue. If it has no `speaker`, its text is read as `Name: words`."""

    speaker: Text | None = None
    text: Text


class EntityPair(Record):
    """A subject and an object, with their offsets in the text if those are known."""

    subject: Name
    object: Name
    subject_start: NonNegativeInt | None = None
    subject_end: NonNegativeInt | None = None
    object_start: NonNegativeInt | None = None
    object_end: NonNegativeInt | None = None

    @property
    def subject_span(self) -> Span | None:
        """The subject's span in the text, if it is given."""
        return self.span("subject")

    @property
    def object_span(self) -> Span | None:
        """The object's span in the text, if it is given."""
        return self.span("object")


_NO_RELATION_NAMES = {
    *("norelation", "norel", "notrelated", "unrelated", "none", "na", "unanswerable"),
    *("无关系", "無關係"),
}


def means_no_relation(label: str) -> bool:
    """Return whether a label is a name that datasets give to an unrelated pair."""
    return "".join(filter(str.isalnum, label.casefold())) in _NO_RELATION_NAMES


class RelationLabel(EntityPair):
    """A pair's gold relations. A label such as `no_relation` is read as no label at all."""

    subject: NameOrId
    object: NameOrId
    """Each is a name, or the `entity` of some of the row's `mentions`."""

    labels: list[Name]
    triggers: list[str] | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _without_no_relation(cls, row: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        pair = validate(row)
        negatives = {n for n, label in enumerate(pair.labels) if means_no_relation(label)}
        if not negatives:
            return pair
        labels = [label for n, label in enumerate(pair.labels) if n not in negatives]
        triggers = pair.triggers and [t for n, t in enumerate(pair.triggers) if n not in negatives]
        return validate(pair.model_dump() | {"labels": labels, "triggers": triggers})


class MentionLabel(Record):
    """A span of `text` that names something. Mentions with one `entity` name the same thing."""

    start: NonNegativeInt
    end: NonNegativeInt
    type: Name | None = None
    entity: NameOrId | None = None


class PairLabel(Record):
    """An emotion and its cause, each as an index of a clause or as a span of `text`."""

    emotion: int | None = None
    cause: int | None = None
    emotion_start: NonNegativeInt | None = None
    emotion_end: NonNegativeInt | None = None
    cause_start: NonNegativeInt | None = None
    cause_end: NonNegativeInt | None = None
    category: str | None = None

    @property
    def emotion_span(self) -> Span | None:
        """The emotion's span in the text, if it is given."""
        return self.span("emotion")

    @property
    def cause_span(self) -> Span | None:
        """The cause's span in the text, if it is given."""
        return self.span("cause")


# The keys under which other tools store a turn, best first. Case and punctuation do not matter.
_SPEAKER_NOUNS = "author sender from character participant user nick person actor who role spk"
_SPEAKER_KEYS = (
    *("speaker", "speakername", "name", "displayname", "speakerlabel", "speakertag", "speakerid"),
    *(noun + ending for noun in _SPEAKER_NOUNS.split() for ending in ("name", "", "id")),
)
_TEXT_KEYS = (
    *("text", "content", "utterance", "message", "msg", "body", "value"),
    *("transcript", "sentence", "line", "words"),
)


def _as_turn(turn: Any) -> Any:
    """Accept a turn as a line, or as an object with any of the usual keys."""
    if isinstance(turn, str):
        return {"text": turn}
    if not isinstance(turn, Mapping):
        return turn
    text = _first_value(turn, _TEXT_KEYS)
    if isinstance(text, list) and all(_is_text_part(part) for part in text):
        text = "\n".join(part["text"] for part in text)
    speaker = _first_value(turn, _SPEAKER_KEYS)
    if isinstance(speaker, Mapping):
        speaker = _first_value(speaker, (*_SPEAKER_KEYS, "id"))
    if type(speaker) is int:  # Speech recognizers number the speakers.
        speaker = f"Speaker {speaker}"
    return {"speaker": speaker} if text is None else {"speaker": speaker, "text": text}


def _is_text_part(part: Any) -> bool:
    """Chat APIs give a message's content as a list of `{type, text}`."""
    return isinstance(part, Mapping) and isinstance(part.get("text"), str)


def _first_value(turn: Mapping[Any, Any], names: tuple[str, ...]) -> Any:
    """Parquet gives every turn every key of its column, so a null value counts as absent."""
    values = [turn[key] for key in _keys_among(tuple(turn), names) if turn[key] is not None]
    return next((value for value in values if value != ""), values[0] if values else None)


@lru_cache(256)
def _keys_among(keys: tuple[Any, ...], names: tuple[str, ...]) -> list[Any]:
    """Return the keys that spell one of the names, in the order of the names."""
    spelled = {"".join(filter(str.isalnum, str(key))).lower(): key for key in keys}
    return [spelled[name] for name in names if name in spelled]


class Document(Record):
    """One validated input row: its text, clauses or turns, and its labels if it has any."""

    # A task may read columns that are not declared here.
    model_config = ConfigDict(extra="allow")

    text: Text | None = None
    clauses: list[Text] | None = None
    turns: list[Annotated[Turn, BeforeValidator(_as_turn)]] | None = None
    entities: list[Name] | None = None
    entity_pairs: list[EntityPair] | None = None
    emotions: list[int] | None = None
    pairs: list[PairLabel] | None = None
    relations: list[RelationLabel] | None = None
    mentions: list[MentionLabel] | None = None

    @classmethod
    def from_row(cls, row: Mapping[str, Any]) -> Self:
        """Return a row as a document, or raise `Rejected` with the row's first problem."""
        try:
            return cls.model_validate(row)
        except ValidationError as error:
            raise Rejected(first_problem(error)) from None

    @property
    def content(self) -> str:
        """All the words that a model reads, whichever column holds them."""
        parts = [turn.text for turn in self.turns or []] or self.clauses or [self.text or ""]
        return "\n".join(parts)

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        size = max(len(self.content), len(self.text or ""))
        if size > MAX_CHARACTERS:
            raise ValueError(
                f"{size:,} characters is over the limit of {MAX_CHARACTERS:,}; split the document"
            )
        return self
