"""Kernels that are forked from one prepared process, so that viewers share its memory and skip its start."""

import asyncio
import multiprocessing
import os
import threading
from multiprocessing.context import ForkServerProcess
from pathlib import Path
from typing import Any

from jupyter_client.provisioning import LocalProvisioner
from jupyter_server.services.kernels.kernelmanager import ServerKernelManager


def prepare() -> None:
    """Start the process that kernels are forked from. It works while the first viewer chooses a page."""
    from multiprocessing import forkserver

    os.environ["PYTHONSAFEPATH"] = "1"  # Or a file in the current folder could pass for one of Python's.
    forkserver.set_forkserver_preload([__name__, "volleylab.widgets.prepared"])
    forkserver.ensure_running()


class Fork(ForkServerProcess):
    """A kernel's process, with the parts of ``subprocess.Popen`` that Jupyter uses."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        return self.exitcode

    wait = poll  # Jupyter waits only for a process that has ended.

    def send_signal(self, number: int) -> None:
        if self.pid and self.is_alive():
            os.kill(self.pid, number)


class Forker(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        arguments = self.parent.connection_file, options["env"], options["cwd"]  # type: ignore[union-attr]
        fork: Any = Fork(target=_run_kernel, args=arguments, daemon=True)
        await asyncio.to_thread(fork.start)
        self.process, self.pid = fork, fork.pid
        return self.connection_info


class ForkedKernel(ServerKernelManager):
    async def _async_pre_start_kernel(self, **options: Any) -> Any:
        # A port is chosen long before its kernel binds it, and in a crowd another connection takes it.
        sockets = Path(self.connection_file)
        self.transport, self.ip, self.cache_ports = "ipc", str(sockets.with_name(sockets.stem[-12:])), False
        self.provisioner = self.provisioner or Forker(kernel_spec=self.kernel_spec, parent=self)
        return await super()._async_pre_start_kernel(**options)


def _run_kernel(connection_file: str, environment: dict[str, str], folder: str) -> None:
    import ipywidgets
    from ipykernel.kernelapp import IPKernelApp

    os.setsid()  # Ctrl-C is for the server.
    os.chdir(folder)
    os.environ.update(environment)
    threading.Thread(target=_end_with_server, daemon=True).start()
    kernel = IPKernelApp.instance()
    kernel.initialize(["-f", connection_file, "--HistoryManager.enabled=False"])
    ipywidgets.register_comm_target()  # It was imported before there was a kernel to register with.
    kernel.start()


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
