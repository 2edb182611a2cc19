"""The entry point of `python -m ray_jobs`, which is the same as the `ecre` command."""

from ray_jobs.cli import main

main()
