"""Training metrics written to TensorBoard as they are measured."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

MetricLogger = Callable[[int, dict[str, float]], None]  # takes the step and the metrics by name


@contextmanager
def open_metric_logger(tensorboard_directory: str) -> Iterator[MetricLogger]:
    """Yield a logger, which is a no-op if `tensorboard_directory` is empty."""
    if not tensorboard_directory:
        yield lambda step, metrics: None
        return
    from tensorboard.summary import Writer

    with closing(Writer(tensorboard_directory)) as writer:

        def log_metrics(step: int, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                writer.add_scalar(name, value, step)
            writer.flush()

        yield log_metrics
