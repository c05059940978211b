"""Handlers are resolved by name at run time, so no static check detects a missing one."""

import subprocess
import sys

import pytest

from forxa.cli import COMMANDS, load_handler
from support import run_forxa


@pytest.mark.parametrize("command", COMMANDS)
def test_command_resolves_to_handler(command):
    assert callable(load_handler(command))


# `forxa run` forwards --help to Snakemake.
@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "run"])
def test_command_prints_help(command, capsys):
    with pytest.raises(SystemExit) as exit_info:
        run_forxa(command, "--help")
    assert exit_info.value.code == 0
    assert capsys.readouterr().out.startswith(f"usage: forxa {command} ")


@pytest.mark.slow
def test_run_command_prints_snakemake_help(tmp_path):
    command = [sys.executable, "-m", "forxa", "run", "--help"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "--configfile" in result.stdout


def test_main_help_lists_every_command(capsys):
    with pytest.raises(SystemExit) as exit_info:
        run_forxa("--help")
    assert exit_info.value.code == 0
    command_lines = capsys.readouterr().out.split("commands:\n")[1].splitlines()
    assert [line.split()[0] for line in command_lines] == list(COMMANDS)
