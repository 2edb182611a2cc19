"""Let the workers find each other on their nodes' own addresses, and listen on no other."""

import os
import socket
from typing import Any

import psutil
import ray.train
import ray.train.torch
import ray.util
from ray.train.backend import Backend
from torch import distributed
from torch._C._distributed_c10d import TCPStore

_store: TCPStore | None = None
"""In the leading worker, between `_listen` and `_join`."""


class Rendezvous(ray.train.torch.TorchConfig):
    """A backend for Ray Train whose rendezvous listens only on the node's own address.

    Ray's `TorchConfig` listens on every interface, even when Ray keeps to loopback, and so fails
    the check of sockets in tests/jobs/runtime/test_private_ray.py.
    """

    @property
    def backend_cls(self) -> type[Backend]:
        return _Backend


class _Backend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        worker_group.execute(_join, *worker_group.execute_single(0, _listen))


def _listen() -> tuple[str, int]:
    global _store
    host = ray.util.get_node_ip_address()
    server = socket.create_server((host, 0), family=socket.getaddrinfo(host, 0)[0][0])
    port = server.getsockname()[1]
    _store = TCPStore(
        host, port, is_master=True, wait_for_workers=False, master_listen_fd=server.detach()
    )
    return host, port


def _join(host: str, port: int) -> None:
    own = ray.util.get_node_ip_address()
    for interface, addresses in psutil.net_if_addrs().items():
        if any(address.address == own for address in addresses):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
            os.environ.setdefault("NCCL_SOCKET_IFNAME", interface)
    context = ray.train.get_context()
    distributed.init_process_group(
        "nccl" if ray.train.torch.get_device().type == "cuda" else "gloo",
        store=_store or TCPStore(host, port),
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )
