"""A training run's settings: a task's recipe, and the user's changes to it."""

from collections.abc import Sequence

from pydantic import create_model

from ecre_models.errors import InputError
from ecre_models.settings import EncoderSettings, Settings, TrainingSettings
from ecre_models.task import AnyTask
from ray_jobs.config import Compute, Layer, resolve


class TrainSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    training: TrainingSettings = TrainingSettings()
    method: Settings
    compute: Compute = Compute()


def train_settings(task: type[AnyTask], recipe: str, layers: Sequence[Layer]) -> TrainSettings:
    if recipe not in task.recipes:
        raise InputError(f"there is no recipe {recipe!r}; choose from {', '.join(task.recipes)}")
    method = (task.method_type, task.method_type())
    for_task = create_model("TrainSettings", __base__=TrainSettings, method=method)
    return resolve(for_task, [Layer(f"the {recipe} recipe", task.recipes[recipe]), *layers])
