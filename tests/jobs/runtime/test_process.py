"""What ecre changes in the process that runs it, and what it leaves alone."""

import errno
import logging
import os
import sys
from types import SimpleNamespace

import pytest

import ray_jobs
from ray_jobs.runtime import progress
from ray_jobs.runtime.resources import compute
from ray_jobs.runtime.resources.workers import Workers

KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"}


@pytest.fixture
def malloc_settings(monkeypatch):
    """The calls to `mallopt`, in a process whose environment has not been tuned yet."""
    settings = {}
    libc = SimpleNamespace(mallopt=settings.__setitem__)
    monkeypatch.setattr(compute, "ctypes", SimpleNamespace(CDLL=lambda name: libc))
    for name in KERNEL_CACHES:
        monkeypatch.delenv(name, raising=False)
    return settings


def test_load_leaves_its_callers_malloc_and_environment_alone(emotion_model, malloc_settings):
    load, environment = ray_jobs.load, dict(os.environ)
    load(emotion_model).extract(["so glad, the tea came"])
    assert not malloc_settings
    assert dict(os.environ) == environment


def test_the_command_tunes_its_own_process(ecre, emotion_model, malloc_settings):
    ecre("predict", emotion_model, "so glad, the tea came")
    assert malloc_settings
    assert set(os.environ) >= KERNEL_CACHES


def test_a_ray_worker_tunes_its_own_process(malloc_settings):
    Workers(count=1, threads=1, on_gpu=False, compute=compute.Compute()).pin()
    assert malloc_settings
    assert set(os.environ) >= KERNEL_CACHES


def test_a_failed_write_of_progress_does_not_end_the_run(monkeypatch):
    attempts = []

    def write(text):
        attempts.append(text)
        raise OSError(errno.EPIPE, "Broken pipe")

    logger = logging.getLogger("ray_jobs")
    for name in ("handlers", "level", "propagate"):  # These are put back after the test.
        monkeypatch.setattr(logger, name, getattr(logger, name))
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=write))
    progress.show_progress("run 1: ")
    logger.info("%d rows", 5)
    assert attempts[0] == "run 1: 5 rows"
