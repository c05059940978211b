"""What a system is given at test time: the gold words, or raw text that it segments itself."""

from enum import StrEnum

from forxa.tasks.registry import TASK_SPECS

SEGMENTING_KINDS = [kind for kind, spec in TASK_SPECS.items() if spec.has_segmenter]
SEGMENTATION_METRICS = ("tokens", "sentences", "words")
RAW_METRIC_PREFIX = "raw_"


class Mode(StrEnum):
    """The values of the wildcard `mode`, which is a subdirectory of predictions, scores and significance tests."""

    GOLD_WORDS = ""
    RAW_TEXT = "raw/"


def list_modes(kind: str) -> list[Mode]:
    return list(Mode) if kind in SEGMENTING_KINDS else [Mode.GOLD_WORDS]


def list_table_metrics(kind: str) -> list[str]:
    """Return the metrics that a table may show for a task of `kind`."""
    metrics = list(TASK_SPECS[kind].metrics)
    if kind not in SEGMENTING_KINDS:
        return metrics
    return [*metrics, *SEGMENTATION_METRICS, *(RAW_METRIC_PREFIX + metric for metric in metrics)]


def parse_table_metric(table_metric: str) -> tuple[Mode, str]:
    """Return the mode that `table_metric` is measured in, and its name without RAW_METRIC_PREFIX."""
    metric = table_metric.removeprefix(RAW_METRIC_PREFIX)
    is_raw = metric != table_metric or metric in SEGMENTATION_METRICS
    return Mode.RAW_TEXT if is_raw else Mode.GOLD_WORDS, metric
