"""The second stage: one copy of each model, on one GPU or on its share of a machine's CPUs."""

from ecre_models.data.records import Document
from ecre_models.errors import Rejected
from ecre_models.results import Result
from ray_jobs.errors import RunFailed
from ray_jobs.extraction.faults.isolation import FaultIsolator
from ray_jobs.extraction.run import RunContext, Work
from ray_jobs.runtime.resources.workers import Workers

_HARMLESS = Document(turns=["A: 1", "B: 2"])


class Replica:
    def __init__(self, run: RunContext, workers: Workers) -> None:
        from ecre_models.extractor import Extractor

        self._hardware = hardware = workers.pin()
        self._extractors = {t: Extractor.load(run.checkpoint(t), hardware) for t in run.models}
        if fault := self._fault():
            raise RunFailed(f"the models do not run on {hardware}: {fault!r}")

    def __call__(self, work: Work, isolator: FaultIsolator) -> None:
        usual = self._hardware.batch_tokens
        for task, passages in work.featurized.items():
            extractor = self._extractors[task]
            extractor.infer.tokens.clear()
            extractor.infer.seconds.clear()
            # A worker that the system kills for its memory raises nothing: each death halves too.
            extractor.infer.batch_tokens = min(
                extractor.infer.batch_tokens, usual >> isolator.crashes.total()
            )
            results = isolator.map(task, passages, extractor.run, lambda: not self._fault())
            if isolator.has_blamed:
                extractor.infer.batch_tokens = usual
            work.results[task] = [
                Result([], result.status, str(result)) if isinstance(result, Rejected) else result
                for result in results
            ]
            for turn, seconds in extractor.infer.seconds.items():
                work.effort[task, turn] = extractor.infer.tokens[turn], seconds
        work.featurized, work.hardware = {}, str(self._hardware)

    def _fault(self) -> Exception | None:
        """A replica that fails on a harmless text must not blame any row."""
        try:
            for extractor in self._extractors.values():
                extractor.run([extractor.task.featurize(_HARMLESS)])
        except Exception as error:
            return error
        return None
