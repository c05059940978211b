"""The base of predictors that label the words of a sentence."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from forxa.formats.column_names import ColumnNames
from forxa.formats.conllu import normalize_form
from forxa.formats.document import Confidences
from forxa.formats.predicted_columns import record_predicted_columns, strip_predictions
from forxa.formats.registry import SENTENCES
from forxa.formats.sentence import Sentence
from forxa.formats.text import InputFormat, stream_input
from forxa.models.examples import Example, IntArray
from forxa.tasks.prediction.base import Predictor, TaskModelConfig, split_chunks
from forxa.tasks.windows import build_word_windows


class SentencePredictor(Predictor):
    dataset_format = SENTENCES

    def __init__(self, directory: Path, config: TaskModelConfig) -> None:
        super().__init__(directory, config)
        # Format 1 has neither key.
        self.overlap, self.pooling = config.get("overlap", 0), config.get("pooling", "first")
        self.context_size: int = config.get("context", 0)  # subwords of the adjacent sentences, on each side
        self.frequent_forms = set(config["frequent_forms"]) if "frequent_forms" in config else None

    def is_trained_on_whole_token(self, form: str) -> bool:
        """Test whether to label the multiword token `form` as one word.

        Treebanks split contractions, and entity corpora often do not. Taggers up to format 2 record no forms.
        """
        if self.get_predicted_columns() != ["ner"]:
            return False
        return self.frequent_forms is None or normalize_form(form).lower() in self.frequent_forms

    @abstractmethod
    def predict(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Each of `sentences` must have at least one word."""

    @abstractmethod
    def predict_with_confidences(self, sentences: Sequence[Sentence]) -> list[tuple[Sentence, Confidences]]:
        """Like `predict`, with the probability of every predicted value."""

    @abstractmethod
    def get_predicted_columns(self) -> list[str]: ...

    @abstractmethod
    def get_column_file_labels(self) -> list[str]:
        """Return the labels that the model can write into a column file; empty if it needs CoNLL-U."""

    def build_examples(self, sentences: Sequence[Sentence], targets: IntArray) -> list[Example]:
        words = [sentence.get_column("form") for sentence in sentences]
        options = self.config["length"], self.overlap, self.pooling, self.context_size
        return build_word_windows(words, targets, self.vocabulary.tokenizer, self.metadata, *options)

    def predict_scored(
        self, sentences: list[Sentence], with_confidences: bool
    ) -> Iterator[tuple[Sentence, Confidences]]:
        """A generator, so that no prediction runs unless one is requested."""
        if with_confidences:
            yield from self.predict_with_confidences(sentences)
        else:
            yield from ((sentence, {}) for sentence in self.predict(sentences))

    def stream_predictions(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        return (sentence for sentence, _ in self.stream_scored_predictions(sentences, with_confidences=False))

    def stream_scored_predictions(
        self, sentences: Iterable[Sentence], with_confidences: bool
    ) -> Iterator[tuple[Sentence, Confidences]]:
        """Blocks with no words, such as document markers, pass through unchanged."""
        for chunk in split_chunks(sentences, lambda sentence: len(sentence.rows)):
            predictions = self.predict_scored(list(filter(len, chunk)), with_confidences)
            yield from (next(predictions) if len(sentence) else (sentence, {}) for sentence in chunk)

    def tag_file(
        self, path: Path, input_format: InputFormat, should_strip_labels: bool, columns: ColumnNames | None = None
    ) -> Iterator[str]:
        sentences = stream_input(path, input_format, self.get_column_file_labels(), columns)
        return self.tag_sentences(sentences, should_strip_labels)

    def tag_sentences(self, sentences: Iterable[Sentence], should_strip_labels: bool) -> Iterator[str]:
        predicted_columns = self.get_predicted_columns()
        if should_strip_labels:
            sentences = map(strip_predictions, sentences)
        sentences = record_predicted_columns(sentences, predicted_columns)
        sentences = (sentence.add_columns(predicted_columns) for sentence in sentences)
        return self.dataset_format.serialize(self.stream_predictions(sentences))
