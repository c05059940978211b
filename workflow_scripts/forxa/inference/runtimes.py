"""The choice between torch and ONNX Runtime. Each is imported only when a tagger needs it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

from forxa.errors import ForxaError
from forxa.inference.segmentation import SegmentFunction
from forxa.runtime.gpu_locks import list_visible_gpus
from forxa.settings import RuntimeSettings, ToggleMode
from forxa.storage.model_directory import is_distilled, is_export, read_manifest, read_tagger_config
from forxa.tasks.prediction.base import Predictor
from forxa.tasks.segmentation.decoding import SegmentDecoder


def should_use_onnx(directory: Path, settings: RuntimeSettings) -> bool:
    """An export always runs on ONNX Runtime, and a distilled tagger unless it gets a GPU or 16-bit precision."""
    manifest = read_manifest(directory)
    is_supported = settings.device != "cuda" and settings.precision in ("auto", "fp32")
    if is_export(manifest) and not is_supported:
        raise ForxaError(
            f"{directory} is an ONNX export, which runs on the CPU in fp32 or int8, "
            f"but the device is {settings.device} and the precision {settings.precision}"
        )
    return is_export(manifest) or (
        is_distilled(manifest) and is_supported and (settings.device == "cpu" or not list_visible_gpus())
    )


def load_predictor(directory: Path, settings: RuntimeSettings, int8: ToggleMode) -> Predictor:
    if int8 not in get_args(ToggleMode):
        raise ForxaError(f"int8 is {int8!r}, and not one of: {', '.join(get_args(ToggleMode))}")
    config = read_tagger_config(directory)
    if not should_use_onnx(directory, settings):
        from forxa.inference.loading import load_task_model
        from forxa.runtime.device import Hardware

        return load_task_model(directory, Hardware.configure_process(settings), int8)
    from forxa.inference.onnx.task_models import get_onnx_model_class

    if int8 == "always" and not is_distilled(read_manifest(directory)):
        raise ForxaError(
            f"{directory}: int8 on ONNX Runtime needs a distilled tagger, since it does not correct for the outlier "
            "channels of a pre-trained encoder; for int8, pass the tagger that this was exported from"
        )
    return get_onnx_model_class(config["task"])(directory, config, int8 == "always", settings.tokens_per_pass)


def load_segmenter(directory: Path, predictor: Predictor) -> SegmentDecoder:
    """`predictor` must be the tagger in `directory`. The segmenter has the same runtime."""
    return resolve_name(predictor.segmenter_class_name).from_directory(directory, predictor)


def defer_segmenter(directory: Path, get_predictor: Callable[[], Predictor]) -> SegmentFunction:
    """Return a function that loads the segmenter at its first call, since input that has words needs none."""
    directory = directory.absolute()  # the working directory may change before that call
    get_segmenter = cache(lambda: load_segmenter(directory, get_predictor()))
    return lambda paragraphs: get_segmenter().segment(paragraphs)
