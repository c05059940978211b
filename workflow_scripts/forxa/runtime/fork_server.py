"""A process that imports each module once and forks a study's jobs, which then start in milliseconds.

Snakemake runs a job as a shell command, so a client (`fork_client`) takes its place in the shell's pipeline.
The server is in Snakemake's process group, and so are the jobs: Ctrl-C, Ctrl-Z and `kill -- -PGID` reach them directly.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import active_children, get_context
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, NoReturn

from forxa.runtime.cpu import count_usable_cores, limit_openmp_spin_count
from forxa.runtime.fork_client import (
    JOB_STARTED,
    SERVER_VARIABLE,
    STANDARD_DESCRIPTORS,
    STOP_SIGNALS,
    get_socket_address,
    is_same_user,
)

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A thread pool does not survive a fork, so the server's libraries must start none.
SINGLE_THREAD_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
GROUP_SIGNAL_TIMEOUT_SECONDS = 0.1
FORK_CONTEXT = get_context("fork")


@contextmanager
def run_fork_server(server_module: str, import_directory: Path) -> Iterator[None]:
    """Run `server_module`, which calls `ForkServer.serve`, for the processes that are started in this context."""
    server_name = f"forxa-{uuid.uuid4().hex}"
    import_path = os.pathsep.join(filter(None, [str(import_directory), os.getenv("PYTHONPATH")]))
    environment = os.environ | SINGLE_THREAD_ENVIRONMENT | {"PYTHONPATH": import_path}
    with socket.create_server(get_socket_address(server_name), family=socket.AF_UNIX) as listener:
        command = [sys.executable, "-m", server_module, str(listener.fileno())]
        # The server inherits the mask, so it outlives a stop signal and reports how each job ended.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=environment)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
    with server:
        os.environ[SERVER_VARIABLE] = server_name
        try:
            yield
        finally:
            os.environ.pop(SERVER_VARIABLE, None)


class ForkServer:
    def __init__(self, preload_command: Callable[[str], None], run_command: Callable[[], None]) -> None:
        """`preload_command` imports the modules of a command, and `run_command` runs the one in `sys.argv`."""
        self.preload_command, self.run_command = preload_command, run_command
        self.listener = socket.socket(fileno=int(sys.argv[1]))
        self.source_paths = list(PACKAGE_DIRECTORY.rglob("*.py"))
        self.source_times = self.read_source_times()

    def serve(self) -> NoReturn:
        """Serve until standard input ends, as it does when Snakemake exits or is killed."""
        limit_openmp_spin_count()
        while sys.stdin.fileno() not in wait([self.listener, sys.stdin.fileno()]):
            connection, _ = self.listener.accept()
            # After any error the client runs the job itself, and so reports an import error in the job's log.
            with connection, suppress(Exception):
                if is_same_user(connection):
                    self.handle_request(connection)
        self.listener.close()
        for supervisor in active_children():
            supervisor.join()
        os._exit(0)  # unloading torch would take half a second

    def read_source_times(self) -> list[int]:
        return [path.stat().st_ctime_ns for path in self.source_paths]

    def handle_request(self, connection: socket.socket) -> None:
        with ExitStack() as stack:
            _, descriptors, _, _ = socket.recv_fds(connection, 1, len(STANDARD_DESCRIPTORS))
            for descriptor in descriptors:
                stack.callback(os.close, descriptor)
            with connection.makefile("rb") as file:
                request = json.loads(file.readline())
            self.preload_command(request["arguments"][0])
            gc.freeze()  # collections would copy the memory pages that are shared with the server
            if self.read_source_times() == self.source_times:  # a job must not mix edited and preloaded modules
                FORK_CONTEXT.Process(target=self.supervise_job, args=(connection, descriptors, request)).start()

    def supervise_job(self, connection: socket.socket, descriptors: list[int], request: dict[str, Any]) -> None:
        """Run the job in a child process, which gets the client's signals and dies with it."""
        self.listener.close()
        job = FORK_CONTEXT.Process(target=self.run_job, args=(connection, descriptors, request), name="forxa")
        job.start()
        assert job.pid
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(OSError):
            connection.sendall(JOB_STARTED)
            while job.sentinel not in wait([connection, job.sentinel]):
                if not (message := connection.recv(1)):
                    return job.kill()
                # A signal to the process group is pending here too, and the job has already received it.
                if not signal.sigtimedwait([message[0]], GROUP_SIGNAL_TIMEOUT_SECONDS):
                    os.kill(job.pid, message[0])
            job.join()
            return connection.sendall(f"{job.exitcode}\n".encode())
        job.kill()

    def run_job(self, connection: socket.socket, descriptors: list[int], request: dict[str, Any]) -> None:
        """Take the client's streams, directory, environment and arguments, and run its command."""
        connection.close()
        for descriptor, standard_descriptor in zip(descriptors, STANDARD_DESCRIPTORS, strict=True):
            os.dup2(descriptor, standard_descriptor)
            os.close(descriptor)
        sys.stdin = os.fdopen(0, closefd=False)  # multiprocessing has replaced it with the null device
        os.chdir(request["directory"])
        os.environ.clear()
        os.environ.update(request["environment"])
        tempfile.tempdir = None  # caches the server's TMPDIR
        if torch := sys.modules.get("torch"):  # it read OMP_NUM_THREADS, which Snakemake sets for each job, on import
            torch.set_num_threads(int(os.getenv("OMP_NUM_THREADS") or count_usable_cores()))
        sys.argv[1:] = request["arguments"]
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        self.run_command()
