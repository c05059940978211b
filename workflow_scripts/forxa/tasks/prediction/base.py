"""The base of every predictor: all of a task's inference except its network."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from numpy.typing import NDArray

from forxa.files import read_json
from forxa.formats.column_names import ColumnNames
from forxa.formats.registry import DatasetFormat
from forxa.formats.text import InputFormat
from forxa.models.architectures import EncoderConfig
from forxa.models.examples import Example, FloatArray, Item, partition_by_total_size, split_by_sizes
from forxa.storage.model_directory import CONFIG_FILENAME, EncoderMetadata
from forxa.tokenization.vocabulary import Vocabulary

MAX_CHUNK_ITEMS, MAX_CHUNK_ROWS = 1000, 50_000  # bound the memory of streaming prediction
WindowGroup = list[Example]  # windows that must be in the same micro-batch
TaskModelConfig = dict[str, Any]  # the manifest's "tagger" section; its keys are a stored format


class Predictor(ABC):
    """A concrete class derives from one runtime's model, which has the network, and from one task's predictor."""

    dataset_format: ClassVar[DatasetFormat]
    # The runtime's model sets these two.
    segmenter_class_name: ClassVar[str]  # MODULE:CLASS, imported on first use
    micro_batch_tokens: int

    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__()
        self.config = config
        self.metadata = EncoderMetadata.from_directory(directory)
        self.encoder_config: EncoderConfig = read_json(directory / CONFIG_FILENAME)
        self.vocabulary = Vocabulary.from_directory(directory)
        self.label_smoothing: float = config.get("label_smoothing", 0)

    @abstractmethod
    def tag_file(
        self, path: Path, input_format: InputFormat, should_strip_labels: bool, columns: ColumnNames | None = None
    ) -> Iterator[str]:
        """Yield the output of `forxa tag`."""

    @abstractmethod
    def predict_logits(self, examples: Sequence[Example]) -> FloatArray:
        """Run the encoder and a linear head on one micro-batch. Return one row per output position."""

    def group_windows(self, examples: Sequence[Example]) -> list[WindowGroup]:
        return [[example] for example in examples]

    def partition_groups(self, groups: Iterable[WindowGroup]) -> Iterator[list[WindowGroup]]:
        """Divide `groups`, in order, into micro-batches."""
        return partition_by_total_size(groups, count_subwords, self.micro_batch_tokens)

    def predict_groups(
        self, groups: Sequence[WindowGroup], predict_batch: Callable[[list[int]], Iterable[Item]]
    ) -> list[Item]:
        """Batch `groups` by length, and return one prediction for each, in their original order.

        `predict_batch` takes the indices of a micro-batch's groups, and gives one prediction per index.
        """
        order = sorted(range(len(groups)), key=lambda index: count_subwords(groups[index]))
        pending_indices, predictions = iter(order), dict[int, Item]()
        for partition in self.partition_groups(groups[index] for index in order):
            indices = list(islice(pending_indices, len(partition)))
            predictions.update(zip(indices, predict_batch(indices), strict=True))
        return [predictions[index] for index in range(len(groups))]

    def predict_examples(
        self, examples: Sequence[Example], reduce_logits: Callable[[FloatArray], NDArray[Any]] = lambda logits: logits
    ) -> list[NDArray[Any]]:
        """Return each example's logits, one row per output position, after `reduce_logits` on each micro-batch."""

        def predict_batch(indices: list[int]) -> list[NDArray[Any]]:
            outputs = reduce_logits(self.predict_logits([examples[index] for index in indices]))
            return split_by_sizes(outputs, (len(examples[index].output_positions) for index in indices))

        return self.predict_groups([[example] for example in examples], predict_batch)


def count_subwords(group: WindowGroup) -> int:
    return sum(len(example.ids) for example in group)


def split_chunks(items: Iterable[Item], count_rows: Callable[[Item], int] = lambda _: 1) -> Iterator[list[Item]]:
    chunk, row_count = [], 0
    for item in items:
        chunk.append(item)
        row_count += count_rows(item)
        if len(chunk) == MAX_CHUNK_ITEMS or row_count >= MAX_CHUNK_ROWS:
            yield chunk
            chunk, row_count = [], 0
    if chunk:
        yield chunk
