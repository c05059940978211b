"""Command-line flags generated from settings models, with their defaults from config.yaml."""

import os
from argparse import ArgumentParser, Namespace
from typing import Any, TypeVar

from forxa.cli.path_types import LOG_DIRECTORY
from forxa.runtime.gpu_locks import claim_gpus
from forxa.settings import RuntimeSettings, Settings, format_flag_name, load_defaults

SettingsT = TypeVar("SettingsT", bound=Settings)


def add_settings_arguments(parser: ArgumentParser, section: str, schema: type[Settings]) -> None:
    """Add one flag per field of `schema`. `section` is the key in config.yaml that holds the defaults."""
    group = parser.add_argument_group(f"{section} settings")
    defaults = load_defaults().get(section, {})
    for name, field in schema.model_fields.items():
        default = defaults.get(name, field.default)
        help_suffix = "" if default == "" else " (%(default)s)"
        help_text = f"{field.description}{help_suffix}"
        action = group.add_argument(format_flag_name(name), default=default, metavar="X", help=help_text)
        if name == "tensorboard":
            action.type = LOG_DIRECTORY


def load_finetune_defaults(kind: str) -> dict[str, Any]:
    defaults = load_defaults()
    return defaults["finetune"] | defaults["finetune_by_kind"].get(kind, {})


def parse_finetune_arguments(parser: ArgumentParser, argv: list[str]) -> Namespace:
    """Parse `argv`, with the defaults of the kind of task that its --task names."""
    task_parser = ArgumentParser(add_help=False)
    task_parser.add_argument("--task", nargs="?")  # `parser` reports a missing or unknown value
    parser.set_defaults(**load_finetune_defaults(task_parser.parse_known_args(argv)[0].task))
    return parser.parse_args(argv)


def parse_settings(arguments: Namespace, schema: type[SettingsT]) -> SettingsT:
    return schema.from_dict({name: getattr(arguments, name) for name in schema.model_fields})


def parse_runtime_settings(arguments: Namespace, gpu_count: int = 1) -> RuntimeSettings:
    """Return the runtime settings. Also locks `gpu_count` GPUs, unless torchrun has already assigned them."""
    settings = parse_settings(arguments, RuntimeSettings)
    if settings.device != "cpu" and "LOCAL_RANK" not in os.environ:
        claim_gpus(gpu_count, settings.gpu_share)
    return settings
