"""`make gpu-check`, at the size that it has on a CPU. Nothing here is timed."""

import os
import subprocess
import sys

import pytest

from benchmarks.gpu_check import agreement, toy
from ecre_models.nn.encoder import attention
from ecre_models.nn.hardware import Hardware

WITH_NO_JOBS = """
import runpy, sys
sys.modules.update(dict.fromkeys(["ray", "ray_jobs", "pyarrow"]))  # Importing one now fails.
runpy.run_module("benchmarks.gpu_check", run_name="__main__")
"""


@pytest.mark.slow
def test_it_passes_with_no_ray_and_no_network():
    settings = {"HF_HUB_OFFLINE": "1", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", WITH_NO_JOBS]
    result = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    for word in [*toy.NETWORKS, "bf16", "fp16", "inference", "training", "says nothing about one"]:
        assert word in result.stdout


def test_a_faulty_kernel_fails_it(encoder, monkeypatch, capsys):
    monkeypatch.setattr(toy, "NETWORKS", {"read-once": toy.NETWORKS["read-once"]})
    monkeypatch.setattr(attention, "_two_products", lambda q, k, v, *_, **__: q + k + v)
    assert not agreement.check(encoder, Hardware.choose("cpu"))
    [line] = [line for line in capsys.readouterr().out.splitlines() if "FAILED" in line]
    assert "bf16" in line
