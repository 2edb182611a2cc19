"""A Ray cluster on loopback, with a dashboard and a job server. Each node is a process tree."""

import json
import os
import secrets
import signal
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

REPOSITORY = Path(__file__).parents[4]


class Cluster:
    def __init__(self, folder, ports):
        self.folder, self._processes = folder, []
        # Not in `folder`, whose path is too long for Ray's sockets.
        self._sessions = TemporaryDirectory(ignore_cleanup_errors=True)
        self.gcs_port, self.dashboard_port, self.metrics_port, closed_port = ports
        self.dashboard = f"http://127.0.0.1:{self.dashboard_port}"
        # With this file in its HOME, the dashboard asks no cloud's metadata address who it is.
        (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        self._token = secrets.token_hex(32)
        (folder / ".ray").mkdir()
        (folder / ".ray/auth_token").write_text(self._token)
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")} | {
            "HOME": str(folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(REPOSITORY),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{closed_port}",
            "RAY_AUTH_MODE": "token",
        }

    def start_head(self, **resources):
        # As `ray start` does. Without it, a job's driver joins any Ray on this machine.
        Path(self._sessions.name, "ray_current_cluster").write_text(f"127.0.0.1:{self.gcs_port}")
        return self._start_node(
            **resources,
            temp_dir=self._sessions.name,
            gcs_server_port=self.gcs_port,
            include_dashboard=True,
            dashboard_host="127.0.0.1",
            dashboard_port=self.dashboard_port,
            metrics_export_port=self.metrics_port,
            no_monitor=True,
            _system_config={
                "metrics_report_interval_ms": 1000,
                "health_check_initial_delay_ms": 0,
                "health_check_period_ms": 1000,
            },
        )

    def add_node(self, **resources):
        address = f"127.0.0.1:{self.gcs_port}"
        return self._start_node(**resources, gcs_address=address, include_log_monitor=False)

    def driver(self, *command, **environment):
        """A process that joins the cluster. Its `log` is the file with all that it prints."""
        address = {"RAY_ADDRESS": f"127.0.0.1:{self.gcs_port}"}
        log = self.folder / f"{len(self._processes)}.log"
        with log.open("w") as out:
            process = self._spawn(command, address | environment, stdout=out, stderr=out)
        process.log = log
        return process

    def get(self, path, port=None):
        token = {"Authorization": f"Bearer {self._token}"}
        url = f"http://127.0.0.1:{port or self.dashboard_port}{path}"
        with urllib.request.urlopen(urllib.request.Request(url, headers=token)) as answer:
            return answer.read().decode()

    def stop(self):
        for process in reversed(self._processes):
            kill_tree(process)
        self._sessions.cleanup()

    def _start_node(self, **parameters):
        node = self._spawn([sys.executable, __file__, json.dumps(parameters)], {}, stdout=-1)
        node.id, node.logs = json.loads(node.stdout.readline())
        return node

    def _spawn(self, command, environment, **streams):
        command, environment = list(map(str, command)), self.environment | environment
        self._processes.append(psutil.Popen(command, env=environment, cwd=REPOSITORY, **streams))
        return self._processes[-1]


def kill_tree(root):
    with suppress(psutil.NoSuchProcess):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        root.wait()


if __name__ == "__main__":
    # `ray start` refuses to add a node to a cluster that keeps to loopback.
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    given = json.loads(sys.argv[1])
    free = {"min_worker_port": 0, "max_worker_port": 0, "dashboard_agent_listen_port": 0}
    parameters = RayParams(**given, **free, object_store_memory=300 << 20)
    node = Node(parameters, head="gcs_address" not in given)
    print(json.dumps([node.node_id, node.get_logs_dir_path()]), flush=True)
    signal.pause()
