"""An extraction's Prometheus metrics. The driver exports them, since it outlives every worker."""

from ray.util.metrics import Counter, Gauge

from ray_jobs.extraction.run import Work

_COUNTERS = {
    "documents": ("Rows that were committed.", "task", "status"),
    "rejections": ("Rows that were committed as rejected.", "task"),
    "findings": ("Findings that were committed.", "task"),
    "tokens": ("Tokens that the encoders read.", "task", "turn"),
    "turn_seconds": ("Time in the networks, over all replicas.", "task", "turn"),
}


class Metrics:
    """The counters and the gauge of one run."""

    def __init__(self, run_id: str) -> None:
        run = {"run": run_id}
        self._counters = {
            name: Counter(f"ecre_{name}", meaning, ("run", *tags)).set_default_tags(run)
            for name, (meaning, *tags) in _COUNTERS.items()
        }
        self.units_left = Gauge("ecre_units_left", "Planned and not committed.", ("run",))
        self.units_left.set_default_tags(run)

    def add(self, work: Work) -> None:
        """Count a committed unit."""
        for part in work.parts:
            for status in ("ok", "skipped", "rejected"):
                self._add("documents", getattr(part.counts, status), task=part.task, status=status)
            self._add("rejections", part.counts.rejected, task=part.task)
            self._add("findings", part.counts.findings, task=part.task)
        for (task, turn), (tokens, seconds) in work.usage.items():
            self._add("tokens", tokens, task=task, turn=turn)
            self._add("turn_seconds", seconds, task=task, turn=turn)

    def _add(self, name: str, amount: float, **tags: str) -> None:
        if amount:  # Ray refuses to add nothing.
            self._counters[name].inc(amount, tags)
