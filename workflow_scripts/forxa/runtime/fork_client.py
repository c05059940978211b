"""The process that represents a forked job to its shell. Every job starts one, so it imports as little as possible.

It sends the server its standard streams, one line of JSON, and then one byte for each signal that it receives.
The server replies with JOB_STARTED and, when the job ends, its exit code; or it declines by closing the connection.
"""

import json
import os
import signal
import socket
import struct
import sys
from contextlib import suppress

SERVER_VARIABLE = "FORXA_FORK_SERVER"
STANDARD_DESCRIPTORS = (0, 1, 2)
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
JOB_STARTED = b"+"
PEER_CREDENTIALS = struct.Struct("iII")  # pid, uid, gid


def get_socket_address(server_name: str) -> str:
    """Return an address in Linux's abstract namespace, which leaves no file behind and has no permissions."""
    return f"\0{server_name}"


def is_same_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, PEER_CREDENTIALS.size)
    _, user_id, _ = PEER_CREDENTIALS.unpack(credentials)
    return user_id == os.geteuid()


def run_in_fork_server(arguments: list[str]) -> int | None:
    """Return the exit status of `forxa *arguments`, or None if no server started it."""
    if not (server_name := os.environ.pop(SERVER_VARIABLE, None)):
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        # Once the job runs, a signal must reach it, so signals stay pending until their handlers are installed.
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            if not request_job(connection, server_name, arguments):
                return None
            for signal_number in STOP_SIGNALS:
                if signal.getsignal(signal_number) != signal.SIG_IGN:
                    signal.signal(signal_number, lambda number, _frame: forward_signal(connection, number))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)
        return wait_for_job(connection)


def request_job(connection: socket.socket, server_name: str, arguments: list[str]) -> bool:
    """Return whether the server started the job."""
    request = {"arguments": arguments, "environment": dict(os.environ), "directory": os.getcwd()}  # noqa: PTH109
    with suppress(OSError):
        connection.connect(get_socket_address(server_name))
        if is_same_user(connection):  # any user can bind the address of a server that has exited
            socket.send_fds(connection, [b" "], STANDARD_DESCRIPTORS)
            connection.sendall(f"{json.dumps(request)}\n".encode())
            return connection.recv(len(JOB_STARTED)) == JOB_STARTED
    return False


def forward_signal(connection: socket.socket, signal_number: int) -> None:
    with suppress(OSError):  # the job has just ended
        connection.send(bytes([signal_number]))


def wait_for_job(connection: socket.socket) -> int:
    """Return the job's exit status, which is 128 + N if signal N killed it, as in a shell."""
    reply = b""
    with suppress(OSError):
        reply = connection.makefile("rb").readline()
    if not reply:
        print("forxa: the fork server exited without the job's exit status", file=sys.stderr)
        return 1
    if (exit_code := int(reply)) >= 0:
        return exit_code
    print(f"forxa: killed by signal {-exit_code} ({signal.strsignal(-exit_code)})", file=sys.stderr)
    return 128 - exit_code
