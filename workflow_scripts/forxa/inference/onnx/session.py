"""A graph that runs on the CPU through ONNX Runtime. No other module imports onnxruntime."""

import os
from typing import Any

from numpy.typing import NDArray
from onnx import ModelProto

from forxa.models.examples import FloatArray
from forxa.runtime.cpu import count_usable_cores


class Session:
    def __init__(self, model: ModelProto) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would otherwise upload usage data, from its import on
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = count_threads()
        options.enable_mem_pattern = False  # it caches one pattern per input shape
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # each session has its own threads
        # An export may come from anyone, and could otherwise name files of the working directory as its weights.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        self.session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        self.output_names = [output.name for output in model.graph.output]

    def run_graph(self, **inputs: NDArray[Any]) -> dict[str, FloatArray]:
        return dict(zip(self.output_names, self.session.run(self.output_names, inputs), strict=True))


def count_threads() -> int:
    """Obey OMP_NUM_THREADS, as torch does. Snakemake sets it for each job."""
    limit = os.getenv("OMP_NUM_THREADS", "")
    return min(count_usable_cores(), int(limit)) if limit.isdecimal() and int(limit) else count_usable_cores()
