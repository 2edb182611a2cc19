"""A training run's settings: a task's recipe, and the user's changes to it."""

from collections.abc import Sequence

from pydantic import NonNegativeFloat, create_model

from ecre_models.checkpoint import Checkpoint
from ecre_models.errors import InputError
from ecre_models.settings import EncoderSettings, Settings, TrainingSettings
from ecre_models.task import AnyTask
from ray_jobs.config import Compute, Layer, resolve


class TrainSettings(Settings):
    encoder: EncoderSettings = EncoderSettings()
    training: TrainingSettings = TrainingSettings()
    method: Settings
    compute: Compute = Compute()
    checkpoint_seconds: NonNegativeFloat = 300
    """Besides the checkpoint at the end of each epoch."""


def train_settings(
    task: type[AnyTask], recipe: str, layers: Sequence[Layer], init: Checkpoint | None = None
) -> TrainSettings:
    """A model to go on from brings its own method and window, in place of the recipe's."""
    if recipe not in task.recipes:
        raise InputError(f"there is no recipe {recipe!r}; choose from {', '.join(task.recipes)}")
    base = [Layer(f"the {recipe} recipe", task.recipes[recipe])]
    if init:
        if init.task_type is not task:
            raise InputError(f"{init.location} is a model for {init.manifest.task}; check --init")
        own = task.method_type.model_validate(init.manifest.method).model_dump()
        window = {"max_tokens": init.manifest.max_tokens}
        base.append(Layer(init.location, {"method": own, "encoder": window}))
    method = (task.method_type, task.method_type())
    for_task = create_model("TrainSettings", __base__=TrainSettings, method=method)
    settings = resolve(for_task, [*base, *layers])
    if init and (settings.encoder.name or settings.encoder.layers):
        raise InputError("--init brings its own encoder; leave out `encoder.name` and `.layers`")
    return settings
