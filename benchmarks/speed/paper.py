"""The paper's emotion-cause network on the model's own encoder, to set beside reading once."""

import time

from benchmarks.speed.ways import Case, Sample, Way
from ecre_models.extractor import Extractor
from ecre_models.tasks.emotion_cause.config import Method
from ray_jobs.runtime.resources.compute import Compute


class PaperNetwork(Way):
    """Asks the queries of an MM-R that finds exactly the gold pairs, so it needs no training.

    A trained one also asks about its wrong candidates, and not about the pairs that it misses.
    """

    def __init__(self, case: Case) -> None:
        model = case.load(Compute().claim())
        task_type = type(model.task)
        method, labels = task_type.infer_config(Method(), case.corpus)
        changes = {"method": method.model_dump(), "labels": labels}
        task = task_type(model.task.manifest.model_copy(update=changes), model.task.tokenizer)
        network = task.network(model.network.encoder).eval()
        self._extractor, self._documents = Extractor(task, network, model.hardware), case.documents

    def sample(self) -> Sample:
        task, infer = self._extractor.task, self._extractor.infer
        infer.tokens.clear()
        started = time.perf_counter()
        documents = map(task.training_document, self._documents)
        infer([example.input for document in documents for example in document.examples])
        return Sample(time.perf_counter() - started, len(self._documents), infer.tokens.total())
