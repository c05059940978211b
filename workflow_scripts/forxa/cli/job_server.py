"""The fork server of a local study, and the modules that it imports before each command's first job."""

from importlib import import_module

from forxa.cli import load_handler, main
from forxa.runtime.fork_server import ForkServer

TASK_MODULES = ["forxa.tasks.joint", "forxa.tasks.token_classification"]
TRAINING_MODULES = ["langcodes", "tensorboard.summary", *TASK_MODULES]
# What a handler imports after parsing its arguments, for the commands that a study runs many times.
# Importing one must not start a thread, initialize CUDA or set an environment variable.
PRELOADED_MODULES = {
    "pretrain": ["forxa.pretrain.run", *TRAINING_MODULES],
    "finetune": ["forxa.finetune.run", "forxa.finetune.grid_search", *TRAINING_MODULES],
    "annotate": ["forxa.finetune.annotation"],
    "distill": ["forxa.finetune.distillation", *TRAINING_MODULES],
    "tag": ["forxa.api", "forxa.inference.loading", *TASK_MODULES],
    "score": ["forxa.evaluate.scoring"],
    "compare": ["forxa.evaluate.significance"],
}


def preload_command(command: str) -> None:
    load_handler(command)
    for module in ["forxa.cli.path_checks", *PRELOADED_MODULES.get(command, [])]:
        import_module(module)


if __name__ == "__main__":
    ForkServer(preload_command, main).serve()
