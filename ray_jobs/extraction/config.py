"""An extraction run's settings."""

from typing import Literal

from pydantic import Field, PositiveInt

from ecre_models.config import Settings
from ray_jobs.io.columns import Columns
from ray_jobs.runtime.resources.compute import Compute


class ExtractSettings(Settings):
    """The settings of `ecre extract`."""

    columns: Columns = Columns()
    root: str | None = None
    """The folder that `source_file` is relative to. By default the first run's INPUT."""

    limit: PositiveInt | None = None
    missing: Literal["keep", "drop"] | None = None
    replace: bool = False
    retry_rejected: bool = False
    max_rejected: float = Field(default=0.05, ge=0, le=1)
    """The share of a task's rows that a run may reject, and still exit 0."""

    unit_rows: PositiveInt | None = None
    """The number of rows that are committed together: by default 250 on CPUs, 10,000 on GPUs."""

    compute: Compute = Compute()
