"""Five optimizer steps of each recipe, recorded, so that a refactoring cannot change training.

Change a recorded value only together with a change that is meant to alter that recipe.
"""

import numpy as np
import pytest

from ecre_models.data.records import Document
from ecre_models.tasks.registry import TASKS
from ecre_models.training.stepper import Stepper
from ray_jobs.training.config import train_settings
from tests import tiny

# Each case has the five losses, and the sum of the probabilities that the model gives afterwards.
RECORDED = {
    "emotion-cause default": ([9.0851, 8.9996, 4.6182, 5.9467, 4.8147], 8.1369),
    "emotion-cause paper": ([11.2092, 6.9282, 5.4022, 5.6299, 4.664], 11.1414),
    "emotion-cause paper method.variant=MRC-E2E": (
        [18.2634, 6.1433, 7.2756, 6.2656, 5.9443],
        17.6159,
    ),
    "emotion-cause default method.queries.style=pseudo method.negatives=false": (
        [12.8126, 8.1583, 6.3252, 6.5896, 5.5666],
        14.2954,
    ),
    "relations default": ([2.6341, 2.018, 1.8183, 2.0426, 2.2578], 10.1304),
    "relations paper": ([1.9812, 2.3505, 1.8722, 2.0802, 2.2608], 3.7656),
    "relations default method.whole_documents=false": (
        [2.1027, 2.14, 1.8303, 2.0871, 2.3478],
        12.01,
    ),
    "relations default method.whole_documents=false method.screen_pairs=false": (
        [3.0046, 3.0441, 2.5512, 2.6942, 2.8134],
        5.4364,
    ),
}
NO_DROPOUT = ["encoder.dropout=0", "encoder.attention_dropout=0"]


@pytest.mark.parametrize("case", RECORDED)
def test_training_gives_the_recorded_losses(encoder, case):
    task, recipe, *changes = case.split()
    model = tiny.untrained_model(task, encoder, *NO_DROPOUT, *changes, recipe=recipe)
    settings = train_settings(TASKS[task], recipe, []).training
    stepper = Stepper(model, settings.model_copy(update={"learning_rate": 1e-3}), steps=5)
    model.network.train()
    losses = []
    for step in range(5):
        documents = map(Document.from_row, tiny.labelled(task, 4, seed=step))
        batch = [model.task.training_document(document) for document in documents]
        stepper.step(batch)
        losses.append(stepper.recent_metrics()["loss"])

    model.network.eval()
    answers = model.infer([example.input for one in batch for example in one.examples])
    recorded_losses, recorded_sum = RECORDED[case]
    assert losses == pytest.approx(recorded_losses, rel=1e-3)
    assert np.concatenate(answers).sum() == pytest.approx(recorded_sum, rel=1e-3)
