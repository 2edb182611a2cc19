"""The tasks that ecre knows."""

from ecre_models.errors import InputError
from ecre_models.tasks.base import AnyTask
from ecre_models.tasks.emotion_cause import EmotionCause
from ecre_models.tasks.relations import Relations

_TYPES: list[type[AnyTask]] = [EmotionCause, Relations]
TASKS = {task.name: task for task in _TYPES}


def task_named(name: str) -> type[AnyTask]:
    """Return the task that has a name, or raise an `InputError` that lists the tasks."""
    if name not in TASKS:
        raise InputError(f"there is no task {name!r}; choose from {', '.join(TASKS)}")
    return TASKS[name]
