"""MM-R: emotion-cause pairs as three turns of questions (Zhou, Song, Xu and Wu, COLING 2022)."""

from ecre_models.tasks.emotion_cause.task import EmotionCause

__all__ = ["EmotionCause"]
