"""An emotion-cause pair, as a row of the table and as a link."""

from ecre_models.data.links import End, Link
from ecre_models.tasks.base import Finding


class EmotionCausePair(Finding):
    """An emotion and one of its causes: a row of the table `pairs/`."""

    table = "pairs"
    label_field = "category"

    emotion_index: int
    cause_index: int
    emotion_text: str
    cause_text: str
    emotion_start: int | None
    emotion_end: int | None
    cause_start: int | None
    cause_end: int | None
    category: str | None
    emotion_probability: float | None
    cause_probability: float | None
    rethink_probability: float | None
    score: float

    def link(self) -> Link:
        emotion, cause = (
            End(role, getattr(self, f"{role}_text"), self.span(role), index)
            for role, index in (("emotion", self.emotion_index), ("cause", self.cause_index))
        )
        turns = {
            turn: probability
            for turn in ("emotion", "cause", "rethink")
            if (probability := getattr(self, f"{turn}_probability")) is not None
        }
        key = self.emotion_index, self.cause_index
        return Link((emotion, cause), self.category, key, self.score, turns)
