"""An extraction run's settings."""

from typing import Literal

from pydantic import PositiveInt

from ecre_models.settings import Settings
from ray_jobs.config import Compute
from ray_jobs.inputs.columns import Columns


class ExtractSettings(Settings):
    columns: Columns = Columns()
    limit: PositiveInt | None = None
    missing: Literal["keep", "drop"] | None = None
    unit_rows: PositiveInt | None = None
    """Rows that are committed together. By default 250 on CPUs, and 10,000 on GPUs."""

    compute: Compute = Compute()
