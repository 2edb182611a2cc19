"""The real command, in a process of its own, watched from outside."""

import ipaddress
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import ecre_models
from tests import tiny
from tests.jobs.tables import FP32, assert_exact


class Watched:
    """A running ecre command, with each process that it starts and each address that they use."""

    def __init__(self, folder, *arguments):
        self.log, self.home = folder / "log", folder / "home"
        self.home.mkdir(exist_ok=True)
        with self.log.open("w") as log:
            self.process = psutil.Popen(
                [sys.executable, "-m", "ray_jobs", *map(str, arguments)],
                env=os.environ | {"HOME": str(self.home)},
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        self.seen, self.addresses = {}, set()

    def until(self, condition=lambda: False):
        deadline = time.monotonic() + 240
        while self.process.poll() is None and not condition():
            if time.monotonic() > deadline:
                self.process.kill()
                pytest.fail(f"it hangs: {self.log.read_text()}")
            with suppress(psutil.Error):
                for process in [self.process, *self.process.children(recursive=True)]:
                    self.seen[process] = " ".join(process.cmdline()) or self.seen.get(process, "")
                    for socket in process.net_connections("tcp"):
                        self.addresses.update(end.ip for end in (socket.laddr, socket.raddr) if end)
            time.sleep(0.3)

    def survivors(self):
        alive = []
        for process, command in self.seen.items():
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != "zombie":
                    alive.append(command)
        return alive

    def assert_ends_cleanly(self, code):
        self.until()
        assert self.process.returncode == code, self.log.read_text()
        assert any("raylet" in command for command in self.seen.values())
        assert self.survivors() == []
        assert not any(command.count("dashboard/dashboard.py") for command in self.seen.values())
        addresses = [ipaddress.ip_address(a.removeprefix("::ffff:")) for a in self.addresses]
        assert addresses
        assert [address for address in addresses if not address.is_loopback] == []
        assert not (self.home / ".ray").exists()

    def assert_stops_quietly(self, send, number):
        send(self.process.pid, number)
        self.assert_ends_cleanly(128 + number)
        assert not re.search("Traceback|SIGTERM|PC: ", self.log.read_text())


def start_training(folder, encoder, *options):
    data = tiny.write(folder / "data.parquet", tiny.labelled("relations", 20))
    paths = [data, folder / "model", "--valid", data, "--encoder", encoder]
    return Watched(folder, "train", "relations", *paths, *options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_in_training_keeps_the_best_checkpoint_and_no_model(tmp_path, encoder, number):
    endless = ["--set", "training.epochs=9999", "--set", "training.patience=9999"]
    run = start_training(tmp_path, encoder, "--workers", 2, *endless)
    run.until(lambda: "epoch 3:" in run.log.read_text())
    run.assert_stops_quietly(os.killpg, number)
    assert not (tmp_path / "model").exists()
    kept = run.log.read_text().split("is kept in ")[1].splitlines()[0]
    assert ecre_models.load(kept).task.name == "relations"


@pytest.mark.slow
def test_an_error_in_a_worker(tmp_path, encoder):
    run = start_training(tmp_path, encoder, "--set", "training.learning_rate=1e30")
    run.assert_ends_cleanly(1)


@pytest.mark.slow
def test_extraction_is_interrupted_then_killed_then_finished(tmp_path, emotion_model):
    rows, output = tiny.corpus(600), tmp_path / "out"
    corpus = tiny.write(tmp_path / "in/a.parquet", rows).parent
    command = ["extract", corpus, output, "--model", emotion_model, *FP32]

    def committed():
        return len(list(output.glob("pairs/*.parquet")))

    for send, number in [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]:
        run, before = Watched(tmp_path, *command, "--set", "unit_rows=2"), committed()
        run.until(lambda before=before: committed() > before)
        run.assert_stops_quietly(send, number)
        assert not list(output.glob("_ledger/lease-*"))

    run, before = Watched(tmp_path, *command, "--set", "unit_rows=3"), committed()
    run.until(lambda: committed() > before)
    run.process.kill()
    assert run.process.wait() == -signal.SIGKILL
    psutil.wait_procs(run.seen, timeout=90)
    assert run.survivors() == []

    run = Watched(tmp_path, *command)
    run.assert_ends_cleanly(0)
    assert "ray" not in run.log.read_text().replace(str(tmp_path), "").lower()
    assert_exact(output, {"a.parquet": rows}, [emotion_model])


@pytest.mark.slow
def test_a_late_call_does_not_start_another_ray():
    """`ray.init` is replaced first, so that a failure starts nothing either."""
    program = """
import ray
from ray_jobs.runtime import cluster
with cluster.connect():
    pass
ray.init = lambda: exit("started again")
ray.put(1)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Ray has not been started yet" in result.stderr.splitlines()[-1]
