"""Write the stored-format fixtures with the code of a given checkout.

Usage: python tests/storage/write_fixtures.py CHECKOUT tests/storage/fixtures/formatN TASK...

The checkout is driven through its command line only, so any release works. The inputs in fixtures/data come from
`forxa generate`. commands.json records the arguments that test_stored_formats.py repeats.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

MACHINE_FLAGS = ["--device=cpu", "--precision=fp32"]
PRETRAIN_COMMAND = [
    *("pretrain", "--vocab=../data/vocab", "--train=../data/train.npy", "--dev=../data/dev.npy"),
    *("--layers=1", "--width=16", "--heads=2", "--positions=32", "--length=32", "--batch-size=8", "--steps=60"),
    *("--learning-rate=5e-3", "--evaluations=6", "--dev-tokens=500", "--dropout=0", *MACHINE_FLAGS),
]
DATASETS = {"ner": "entities-{}.tsv", "classify": "pairs-{}.tsv", "qa": "questions-{}.json"}


def get_dataset_path(task, split):
    return "../data/" + DATASETS.get(task, "treebank-{}.conllu").format(split)


def build_finetune_command(task):
    data_flags = [f"--{split}={get_dataset_path(task, split)}" for split in ("train", "dev")]
    return ["finetune", "--encoder=encoder", f"--task={task}", *data_flags, "--epochs=12", *MACHINE_FLAGS]


def start_command(arguments):
    return subprocess.Popen([sys.executable, "-m", "forxa", *arguments])


def run_command(arguments):
    assert start_command(arguments).wait() == 0


def write_checkpoint(arguments, name):
    """Kill the command shortly after its first checkpoint, and keep only the latest."""
    directory = Path(f"{name}.resume")
    process = start_command([*arguments, "--save-minutes=0", f"--out={name}"])
    while not any(directory.glob("*.safetensors")):
        assert process.poll() is None
        time.sleep(0.01)
    time.sleep(0.1)
    process.kill()
    process.wait()
    for partial in directory.glob(".*"):
        shutil.rmtree(partial)
    for previous in directory.glob("*.previous"):
        if previous.with_suffix(".safetensors").exists():
            previous.unlink()


def main():
    checkout, output_directory, *tasks = sys.argv[1:]
    os.environ["PYTHONPATH"] = str(Path(checkout, "workflow_scripts").resolve())
    Path(output_directory, "predictions").mkdir(parents=True)
    os.chdir(output_directory)
    commands = {"encoder": PRETRAIN_COMMAND} | {task: build_finetune_command(task) for task in tasks}
    for name, arguments in commands.items():
        run_command([*arguments, f"--out={name}"])
        Path(name, "README.md").unlink(missing_ok=True)
    for task in tasks:
        test_path = get_dataset_path(task, "test")
        run_command(["tag", task, test_path, "--blank", *MACHINE_FLAGS, f"--out=predictions/{task}"])
    for name in ("encoder", "upos"):
        write_checkpoint(commands[name], f"interrupted-{name}")
    Path("commands.json").write_text(json.dumps(commands, indent=1) + "\n")


if __name__ == "__main__":
    main()
