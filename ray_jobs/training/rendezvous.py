"""Let the workers of one machine find each other without opening a port to the network."""

import os
import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray.train
import ray.train.torch
import torch.distributed
from ray.train.backend import Backend


class OneMachineConfig(ray.train.torch.TorchConfig):
    """torch's usual rendezvous listens on every interface. This one is a file."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _OneMachineBackend


class _OneMachineBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        self._folder = TemporaryDirectory(prefix="ecre-rendezvous-")
        worker_group.execute(_join, Path(self._folder.name, "store").as_uri())

    def on_shutdown(self, worker_group: Any, backend_config: Any) -> None:
        self._folder.cleanup()


def _join(store: str) -> None:
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    context = ray.train.get_context()
    torch.distributed.init_process_group(
        "nccl" if ray.train.torch.get_device().type == "cuda" else "gloo",
        init_method=store,
        rank=context.get_world_rank(),
        world_size=context.get_world_size(),
    )
