"""Kill parts of a two-node extraction at random, while the corpus changes, and check every row.

    python -m benchmarks.soak FOLDER [KILLS]

FOLDER is new, and local or on s3://. The model is the tests' tiny one. Whenever a run exits 0, its
tables are compared with what the model gives with no Ray.
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from ray_jobs.io.storage import Location
from tests import tiny
from tests.jobs.runtime.cluster.nodes import Cluster, kill_tree
from tests.jobs.tables import FP32, assert_exact

TITLES = {"replica": "(Extract", "reader": "(Read", "writer": "(Write", "tracker": "::CrashTracker"}


class Soak:
    def __init__(self, folder: Location, scratch: Path, cluster: Cluster) -> None:
        self.folder, self.scratch, self.cluster = folder, scratch, cluster
        self.random, self.files, self.kills, self.checks = random.Random(0), {}, Counter(), 0
        encoder = tiny.save_encoder(scratch / "encoder")
        self.model = tiny.save(tiny.talkative("emotion-cause", encoder), scratch / "model")
        self.head, self.node = cluster.start_head(num_cpus=1), cluster.add_node(num_cpus=1)
        self.start(changes=8)

    def start(self, changes: int) -> None:
        for _ in range(changes):
            name = f"day={self.random.randrange(2)}/{self.random.randrange(6)}.parquet"
            if name in self.files and len(self.files) > 4 and self.random.random() < 0.3:
                del self.files[name]
                (self.folder / "in" / name).delete()
                continue
            self.files[name] = tiny.corpus(self.random.randint(1, 400), self.random.getrandbits(32))
            file = tiny.write(self.scratch / "rows.parquet", self.files[name])
            (self.folder / "in" / name).write(file.read_bytes())
        command = ["extract", self.folder / "in", self.folder / "out", "--model", self.model]
        options = ["--missing", "drop", "--workers", 2, "--set", "unit_rows=10", *FP32]
        self.first_entry = self.last_entry()
        self.run = self.cluster.driver(sys.executable, "-m", "ray_jobs", *command, *options)

    def harass(self) -> None:
        """One run. Its readers and replicas end long before its commits, so they go first."""
        sample, count = self.random.sample, self.random.randint
        for victim in sample(["reader", "replica", "replica"], count(1, 3)):
            self.kill_worker(victim)
        for victim in sample(["writer", "tracker", "node"], count(1, 3)):
            self.wait_for_a_commit()
            if victim != "node":
                self.kill_worker(victim)
            elif self.run.poll() is None:
                kill_tree(self.node)
                self.kills[victim] += 1
                self.node = self.cluster.add_node(num_cpus=1)
        if is_doomed := self.random.random() < 0.75:
            self.wait_for_a_commit()
        if is_doomed and self.run.poll() is None:
            kill_tree(self.run)
            self.kills["driver"] += 1
            self.start(changes=1)
        else:
            self.check()
            self.start(changes=6)

    def kill_worker(self, victim: str) -> None:
        """Gives up if none has started by the time of a few more commits."""
        too_late = self.commits() + 3
        while self.run.poll() is None and self.commits() < too_late:
            if found := self.find(TITLES[victim]):
                time.sleep(self.random.random() / 2)
                with suppress(psutil.NoSuchProcess):
                    self.random.choice(found).kill()
                    self.kills[victim] += 1
                return
            time.sleep(0.3)

    def find(self, title: str) -> list[psutil.Process]:
        found = []
        for process in self.head.children(recursive=True) + self.node.children(recursive=True):
            with suppress(psutil.Error):
                name = " ".join(process.cmdline())
                found += [process] * (title in name and "__init__" not in name)
        return found

    def wait_for_a_commit(self) -> None:
        """One time in five it does not, to hit a recovery."""
        wanted = self.commits() + (self.random.random() < 0.8)
        while self.run.poll() is None and self.commits() < wanted:
            time.sleep(0.5)
        time.sleep(self.random.random())

    def commits(self) -> int:
        """Of this run, as far as its ledger entries tell. The first few may only retire rows."""
        return max(0, self.last_entry() - self.first_entry - 4)

    def last_entry(self) -> int:
        names = (self.folder / "out/_ledger").files()
        return max((int(name[:12]) for name in names if name[0] == "0"), default=0)

    def check(self) -> None:
        assert self.run.wait() == 0, self.run.log.read_text()
        self.checks += 1
        copy = tiny.copy(self.folder / "out", self.scratch / f"out-{self.checks}")
        assert_exact(copy.path, self.files, [self.model])
        rows = sum(map(len, self.files.values()))
        print(f"{rows} rows exact after {self.kills.total()} kills: {dict(self.kills)}", flush=True)


def main(folder: str, kills: str = "100") -> None:
    with TemporaryDirectory() as scratch:
        cluster = Cluster(Path(scratch), [tiny.free_port() for _ in range(4)])
        try:
            soak = Soak(Location.parse(folder), Path(scratch), cluster)
            while soak.kills.total() < int(kills):
                soak.harass()
            soak.check()
        finally:
            cluster.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
