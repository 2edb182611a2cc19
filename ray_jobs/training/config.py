"""A training run's options and settings: a task's recipe, and the user's changes to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import NonNegativeFloat, PositiveInt, create_model

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.config import EncoderSettings, Settings, TrainingSettings
from ecre_models.errors import InputError
from ecre_models.tasks.base import AnyTask
from ray_jobs.config import Layer, resolve
from ray_jobs.io.storage import Location
from ray_jobs.runtime.resources.compute import Compute


@dataclass(frozen=True)
class Options:
    """The options of `ecre train`. `layers` are the settings from files and `--set`."""

    recipe: str = "default"
    layers: Sequence[Layer] = ()
    init: Location | None = None
    overwrite: bool = False
    restart: bool = False
    teacher: Location | None = None
    unlabelled: Location | None = None

    def __post_init__(self) -> None:
        if self.teacher and self.init:
            raise InputError("a student starts from its teacher; give --teacher or --init")
        if self.unlabelled and not self.teacher:
            raise InputError("only a teacher can use --unlabelled rows; give --teacher too")


class TrainSettings(Settings):
    """All the settings of one training run."""

    encoder: EncoderSettings = EncoderSettings()
    training: TrainingSettings = TrainingSettings()
    method: Settings
    compute: Compute = Compute()
    terms: str | None = None
    """Who labelled the data and on what terms, for the card. The default is what its files say."""

    checkpoint_seconds: NonNegativeFloat = 300
    """The time between checkpoints. There is also one at the end of each epoch."""

    unlabelled_rows: PositiveInt = 20_000
    """The most rows that are taken from `--unlabelled`. They are held in memory."""


def train_settings(
    task: type[AnyTask],
    recipe: str,
    layers: Sequence[Layer],
    init: Checkpoint | None = None,
    *,
    is_teacher: bool = False,
) -> TrainSettings:
    """Return a recipe's settings with the user's `layers` applied, and refuse any conflict.

    `init` is a model to continue from, or the teacher. It brings its own `method` and
    `encoder.max_tokens`.
    """
    if recipe not in task.recipes:
        raise InputError(f"there is no recipe {recipe!r}; choose from {', '.join(task.recipes)}")
    base = [Layer(f"the {recipe} recipe", task.recipes[recipe])]
    option = "--teacher" if is_teacher else "--init"
    if init:
        if init.task_type is not task:
            raise InputError(f"{init.location} is a model for {init.manifest.task}; check {option}")
        inherited = task.method_type.model_validate(init.manifest.method).model_dump()
        encoder = {"max_tokens": init.manifest.max_tokens}
        base.append(Layer(init.location, {"method": inherited, "encoder": encoder}))
    method = (task.method_type, task.method_type())
    for_task = create_model("TrainSettings", __base__=TrainSettings, method=method)
    settings = resolve(for_task, [*base, *layers])
    settings.compute.check_can_train()
    if init and (settings.encoder.name or settings.encoder.tokenizer):
        raise InputError(
            f"{option} brings its own encoder; leave out --encoder, `encoder.name` and "
            "`encoder.tokenizer`"
        )
    if init and settings.encoder.layers and not is_teacher:
        raise InputError("--init keeps every layer; leave out `encoder.layers`, or use --teacher")
    if (
        init
        and is_teacher
        and (
            settings.method.model_dump() != inherited
            or settings.encoder.max_tokens != init.manifest.max_tokens
        )
    ):
        raise InputError(
            "a student asks its teacher's questions; leave out `method` and `encoder.max_tokens`"
        )
    return settings
