"""Loading a fine-tuned model for prediction on torch."""

from pathlib import Path

from safetensors import safe_open

from forxa.inference.quantization import quantize_encoder, should_use_int8
from forxa.runtime.device import Hardware
from forxa.settings import ToggleMode
from forxa.storage.model_directory import WEIGHTS_FILENAME, read_tagger_config
from forxa.tasks.base import HEAD_PREFIX, TaskModel
from forxa.tasks.registry import TASK_SPECS


def load_task_model(directory: Path, hardware: Hardware, int8: ToggleMode = "never") -> TaskModel:
    config = read_tagger_config(directory)
    task_spec = TASK_SPECS[config["task"]]
    model = task_spec.load_model_class()(directory, hardware, config)
    head = model.classifier
    with safe_open(directory / WEIGHTS_FILENAME, "pt") as file:
        head.load_state_dict({name: file.get_tensor(HEAD_PREFIX + name) for name in head.state_dict()})
    if should_use_int8(int8, task_spec, model.encoder, hardware):
        quantize_encoder(model.encoder, model.metadata, hardware)
    hardware.cast_linear_layers(model)
    return model.eval()
