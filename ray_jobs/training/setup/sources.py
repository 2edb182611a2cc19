"""What a run learns from: its labelled rows, the model that it starts from, and any teacher."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Self

from ecre_models.checkpoint.folder import Checkpoint
from ecre_models.config import Settings
from ecre_models.tasks.base import AnyTask
from ecre_models.training.pretrained import default_encoder
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location
from ray_jobs.training.config import Options, TrainSettings
from ray_jobs.training.setup.holdout import hold_out
from ray_jobs.training.setup.teacher import Teacher
from ray_jobs.training.workspace import Identity


@dataclass(frozen=True)
class Sources:
    """The rows and the models that one training run learns from."""

    training: Labelled
    validation: Labelled
    origin: str | Checkpoint
    """The name of a pretrained encoder, a model to continue from, or the teacher."""

    teacher: Teacher | None

    @classmethod
    def read(
        cls,
        task: type[AnyTask],
        train_data: Location,
        valid_data: Location | None,
        base_model: Checkpoint | None,
        options: Options,
        settings: TrainSettings,
    ) -> Self:
        """Read and check every row. `base_model` is the model of `--init` or of `--teacher`."""
        training = Labelled.read(train_data, task)
        if valid_data:
            validation = Labelled.read(valid_data, task)
        else:
            gold = training.prepare(partial(task.gold, settings.method))
            training, validation = hold_out(training, gold)
        teacher = None
        if base_model and options.teacher:
            teacher = Teacher.prepare(
                options.teacher, base_model, options.unlabelled, settings.unlabelled_rows
            )
        origin = base_model or settings.encoder.name or default_encoder(training.documents)
        return cls(training, validation, origin, teacher)

    @property
    def origin_name(self) -> str:
        """The name of the model that training starts from."""
        return self.origin if isinstance(self.origin, str) else f"ecre model {self.origin.hash}"

    def terms(self, settings: TrainSettings) -> list[str]:
        """Return the licence terms of this run's data, and those that its origin is bound by."""
        own = settings.terms or self.training.terms() or "Not stated."
        return [own] if isinstance(self.origin, str) else [own, *self.origin.terms()]

    def identity(self, settings: TrainSettings) -> Identity:
        """Return a digest of all that the result depends on, which the workers are not part of."""
        sections: list[Settings] = [settings.encoder, settings.training, settings.method]
        return {
            "training data": _digest(row.model_dump_json() for row in self.training.documents),
            "validation data": _digest(row.model_dump_json() for row in self.validation.documents),
            "starting model": self.origin_name,
            "teaching": _digest(map(repr, self.teacher.rows)) if self.teacher else "",
            "settings": _digest(section.model_dump_json() for section in sections),
            "release": version("ecre"),
        }


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()
