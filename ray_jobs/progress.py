"""Where a command's progress goes."""

import logging


def show_progress(prefix: str = "") -> None:
    """On standard error. `prefix` tells apart the lines of processes that share it."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(prefix)s%(message)s", defaults={"prefix": prefix}))
    progress = logging.getLogger("ray_jobs")
    progress.addHandler(handler)
    progress.setLevel(logging.INFO)
    progress.propagate = False
