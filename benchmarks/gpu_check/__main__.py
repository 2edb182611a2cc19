"""Check that every network gives the CPU's results on this machine's GPU, learns, and is fast.

    python -m benchmarks.gpu_check

It needs no Ray, no network and no trained model, and exits 1 if a check fails. With no GPU, it runs
the same checks on the CPU, at a small size. docs/performance.md explains the output.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import transformers

from benchmarks.gpu_check import agreement, throughput, toy
from ecre_models.nn.hardware import Hardware


def main() -> int:
    transformers.logging.disable_progress_bar()
    # A GPU that torch sees and cannot start is an error, and no reason to check the CPU instead.
    hardware = Hardware.choose("gpu" if torch.cuda.device_count() else "cpu")
    print(f"torch {torch.__version__} on {hardware}")
    with TemporaryDirectory() as scratch:
        encoder = toy.save_encoder(Path(scratch))
        agrees = agreement.check(encoder, hardware)
        learns = _check_learning(encoder, hardware)
    throughput.show(hardware)
    print("\nPassed." if agrees and learns else "\nFAILED.")
    if hardware.device.type == "cpu":
        print("There is no GPU here, so this run says nothing about one.")
    return 0 if agrees and learns else 1


def _check_learning(encoder: Path, hardware: Hardware) -> bool:
    print("\nTraining on toy data")
    passed = True
    for network in ("read-once", "span-pair"):
        f1, steps = toy.train_until_it_learns(toy.new_model(network, encoder, hardware))
        verdict = "" if f1 > toy.LEARNED_F1 else " FAILED"
        print(f"{network}: F1 {f1:.1f} after {steps} steps{verdict}", flush=True)
        passed &= f1 > toy.LEARNED_F1
    return passed


if __name__ == "__main__":
    sys.exit(main())
