"""A forked job behaves as a process of its own would. The server runs Python programs in place of commands."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from forxa.runtime import fork_client
from forxa.runtime.fork_client import SERVER_VARIABLE
from forxa.runtime.fork_server import PACKAGE_DIRECTORY
from support import write_file

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the fork server needs Linux")]

SERVER_MODULE = """
import sys, tempfile
from forxa.runtime.fork_server import ForkServer

tempfile.gettempdir()
ForkServer(__import__, lambda: exec(sys.argv[2], {})).serve()
"""
# Stands in for Snakemake. It leads a process group, and survives signals to it.
OWNER_PROGRAM = """
import os, signal, sys
from forxa.runtime.fork_server import run_fork_server

for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
with run_fork_server("server", os.getcwd()):
    print(os.environ["FORXA_FORK_SERVER"], flush=True)
    sys.stdin.read()
"""
CLIENT_PROGRAM = """
import signal, sys
from forxa.runtime.fork_client import run_in_fork_server

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background test run inherits SIG_IGN
status = run_in_fork_server(sys.argv[1:])
sys.exit("declined" if status is None else status)
"""
COUNT_SIGNALS_PROGRAM = """
import signal, sys, time
received = []
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda number, _: received.append(number))
print("ready", flush=True)
while not received:
    time.sleep(0.01)
time.sleep(0.3)
print(received)
sys.exit(7)
"""
SLEEP_PROGRAM = "import os, time; print(os.getpid(), flush=True); time.sleep(60)"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture
def owner(tmp_path, request):
    """The process that runs a server of a copy of the package. `owner.start_job` starts a client in its group."""
    shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "forxa", ignore=shutil.ignore_patterns("workflow"))
    write_file(tmp_path / "server.py", getattr(request, "param", "") + SERVER_MODULE)
    with ExitStack() as stack:
        command = [sys.executable, "-c", OWNER_PROGRAM]
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, process_group=0, **PIPES))
        process.server_name = process.stdout.readline().strip()

        def start_job(program, *arguments, module="json", cwd=None, **variables):
            environment = os.environ | {SERVER_VARIABLE: process.server_name} | variables
            command = [sys.executable, "-c", CLIENT_PROGRAM, module, program, *arguments]
            client = subprocess.Popen(command, cwd=cwd, env=environment, process_group=process.pid, **PIPES)
            return stack.enter_context(client)

        process.start_job = start_job
        yield process
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def test_job_has_the_streams_arguments_directory_and_environment_of_its_client(owner, tmp_path):
    (directory := tmp_path / "é x").mkdir()
    program = (
        "import json, os, sys, tempfile; print('error', file=sys.stderr); "
        "print(json.dumps([input(), sys.argv[3:], os.getcwd(), tempfile.gettempdir(), os.getenv('LEAK')])); "
        "os.environ['LEAK'] = 'leaked'"
    )
    arguments = ["a b\n", "\udcff", "x" * 100_000]
    for _ in range(2):
        stdout, stderr = owner.start_job(program, *arguments, cwd=directory, TMPDIR=str(directory)).communicate("text")
        assert (json.loads(stdout), stderr) == (["text", arguments, str(directory), str(directory), None], "error\n")


def test_exit_status_and_message_reach_the_client(owner):
    cases = {
        "pass": (0, ""),
        "raise SystemExit(3)": (3, ""),
        "raise SystemExit('invalid input')": (1, "invalid input"),
        "1 / 0": (1, "ZeroDivisionError"),
        "import os; os.kill(os.getpid(), 9)": (137, "killed by signal 9"),
    }
    for program, (expected_status, expected_message) in cases.items():
        job = owner.start_job(program)
        assert expected_message in job.communicate()[1]
        assert job.returncode == expected_status


def test_signal_to_the_client_or_to_the_group_reaches_the_job_once(owner):
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        for is_group_signal in (False, True):
            job = owner.start_job(COUNT_SIGNALS_PROGRAM)
            job.stdout.readline()
            os.kill(-owner.pid if is_group_signal else job.pid, signal_number)
            assert (job.stdout.read(), job.wait()) == (f"[{signal_number}]\n", 7)


def test_job_dies_with_its_client(owner):
    client = owner.start_job(SLEEP_PROGRAM)
    job = psutil.Process(int(client.stdout.readline()))
    client.kill()
    job.wait(timeout=10)
    assert not job.is_running()


def test_running_job_outlives_a_killed_owner_and_then_the_server_exits(owner):
    job = owner.start_job("print('ready', flush=True); print(input())")
    job.stdout.readline()
    owner.kill()
    assert (job.communicate("text"), job.returncode) == (("text\n", ""), 0)
    assert owner.stderr.read() == ""  # ends when the server has exited


def test_client_runs_the_job_itself_after_an_import_error_or_an_edit(owner, tmp_path):
    assert owner.start_job("pass", module="absent_module").communicate()[1] == "declined\n"
    assert owner.start_job("pass", **{SERVER_VARIABLE: f"{owner.server_name}-absent"}).communicate()[1] == "declined\n"
    assert owner.start_job("pass").wait() == 0
    write_file(tmp_path / "forxa/progress.py", "LOG_INTERVAL_SECONDS = 1")
    assert owner.start_job("pass").communicate()[1] == "declined\n"


def test_client_sends_nothing_to_the_server_of_another_user(owner, monkeypatch):
    monkeypatch.setenv(SERVER_VARIABLE, owner.server_name)
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert fork_client.run_in_fork_server(["json", "pass"]) is None


@pytest.mark.parametrize("owner", ["import os; os.geteuid = lambda: os.getuid() + 1"], indirect=True)
def test_server_declines_the_client_of_another_user(owner):
    assert owner.start_job("pass").communicate()[1] == "declined\n"
