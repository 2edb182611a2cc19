"""Early stopping on validation F1."""

from dataclasses import dataclass


@dataclass
class EarlyStopping:
    patience: int
    best: float = 0.0
    epochs_without_gain: int = 0

    def is_best(self, f1: float) -> bool:
        """Record an epoch. While F1 is still zero, the latest epoch counts as the best."""
        gained = f1 > self.best or self.best == 0
        self.best = max(self.best, f1)
        self.epochs_without_gain = 0 if gained else self.epochs_without_gain + 1
        return gained

    @property
    def should_stop(self) -> bool:
        return self.epochs_without_gain >= self.patience
