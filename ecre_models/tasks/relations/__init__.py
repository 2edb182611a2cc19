"""SimpleRE: the relations of many pairs in one pass (Xue, Sun, Zhang, Ni and Chng, 2020)."""

from ecre_models.tasks.relations.task import Relations

__all__ = ["Relations"]
