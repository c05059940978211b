import os
import re
import subprocess
import sys

import pytest

from forxa.runtime.fork_server import SINGLE_THREAD_ENVIRONMENT
from support import REPOSITORY

PRELOAD_PROGRAM = """
import os, sys, threading
from forxa.cli import COMMANDS
from forxa.cli.job_server import PRELOADED_MODULES, preload_command

environment = dict(os.environ)
for command in [*COMMANDS.keys() - PRELOADED_MODULES.keys(), "score", "compare"]:
    preload_command(command)
assert "torch" not in sys.modules
assert os.environ == environment
import torch

environment = dict(os.environ)
torch.cuda.is_available = torch.cuda.device_count = torch.cuda._lazy_init = None  # each would initialize CUDA
for command in PRELOADED_MODULES:
    preload_command(command)
assert threading.active_count() == 1 and os.environ == environment
"""


@pytest.mark.slow
def test_preloading_has_no_side_effect_and_light_commands_import_no_torch():
    subprocess.run([sys.executable, "-c", PRELOAD_PROGRAM], env=os.environ | SINGLE_THREAD_ENVIRONMENT, check=True)


def test_every_rule_runs_its_command_as_a_job():
    text = "".join(path.read_text(encoding="utf-8") for path in REPOSITORY.glob("rules/*.smk"))
    assert set(re.findall(r"python -m (\S+)", text)) == {"forxa.job"}
