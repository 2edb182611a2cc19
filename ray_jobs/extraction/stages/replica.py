"""The second stage, which runs the models."""

from ecre_models.data.records import Document
from ecre_models.errors import Rejected
from ecre_models.results import Result
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.faults.isolation import FaultIsolator
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.runtime.resources.workers import Workers

_HEALTH_CHECK_DOCUMENT = Document(turns=["A: 1", "B: 2"])


class Replica:
    """One copy of each model, on one GPU or on its share of a machine's CPUs."""

    def __init__(self, run: RunContext, workers: Workers) -> None:
        from ecre_models.extractor import Extractor

        self._hardware = hardware = workers.pin()
        self._extractors = {t: Extractor.load(run.checkpoint(t), hardware) for t in run.models}
        if error := self._health_check():
            raise RunFailed(f"the models do not run on {hardware}: {error!r}")

    def __call__(self, work: Work, isolator: FaultIsolator) -> None:
        default_tokens = self._hardware.batch_tokens
        for task, featurized in work.featurized.items():
            extractor = self._extractors[task]
            extractor.infer.tokens.clear()
            extractor.infer.seconds.clear()
            # Running out of memory can kill a worker outright, so each crash halves the batch.
            extractor.infer.batch_tokens = min(
                extractor.infer.batch_tokens, default_tokens >> isolator.crashes.total()
            )
            results = isolator.map(
                task, featurized, extractor.run, lambda: not self._health_check()
            )
            if isolator.has_rejected:
                extractor.infer.batch_tokens = default_tokens
            work.results[task] = [
                Result([], result.status, str(result)) if isinstance(result, Rejected) else result
                for result in results
            ]
            for turn, seconds in extractor.infer.seconds.items():
                work.usage[task, turn] = extractor.infer.tokens[turn], seconds
        work.featurized, work.hardware = {}, str(self._hardware)

    def _health_check(self) -> Exception | None:
        """Return the error that a harmless text raises, if any. No row is to blame for that."""
        try:
            for extractor in self._extractors.values():
                extractor.run([extractor.task.featurize(_HEALTH_CHECK_DOCUMENT)])
        except Exception as error:
            return error
        return None
