"""The relations task, after SimpleRE (Xue, Sun, Zhang, Ni and Chng, 2020)."""

from ecre_models.tasks.relations.task import Relations

__all__ = ["Relations"]
