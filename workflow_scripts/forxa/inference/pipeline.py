"""From running text to annotated sentences: a segmenter, then a tagger."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby, tee
from pathlib import Path
from typing import TypeVar

from forxa.errors import ForxaError
from forxa.formats import document
from forxa.formats.column_names import ColumnNames
from forxa.formats.detection import DETECTION_LINE_COUNT
from forxa.formats.document import Confidences, Document
from forxa.formats.entities import split_entity_label
from forxa.formats.prose import is_running_text, is_treebank
from forxa.formats.raw_sentence import RawSentence, build_conllu_sentence
from forxa.formats.raw_text import BLOCK_LENGTH, PeekedText, peek_text, split_passages
from forxa.formats.reader import parse_lines
from forxa.formats.sentence import Sentence
from forxa.formats.tables import is_structured_file
from forxa.formats.text import InputFormat, has_numbered_sentences, require_tokenized_text, stream_input
from forxa.formats.tokens import build_running_text, has_running_text
from forxa.inference.runtimes import defer_segmenter, load_predictor
from forxa.inference.segmentation import SegmentFunction, segment_passages, split_tokenized_text
from forxa.progress import log
from forxa.settings import RuntimeSettings, ToggleMode
from forxa.storage.model_directory import has_segmenter, require_segmenter
from forxa.tasks.prediction.base import Predictor, split_chunks
from forxa.tasks.prediction.sentence_tagger import SentencePredictor

SURROGATE = re.compile("[\ud800-\udfff]")
TEXT_PATH = Path("text")  # names a Python string in error messages
PredictorT = TypeVar("PredictorT")
NumberedSentence = tuple[int, RawSentence, RawSentence]  # its ID, as segmented, and as the tagger reads it


class Pipeline:
    def __init__(self, tagger: SentencePredictor, segment: SegmentFunction | None) -> None:
        self.tagger, self.segment = tagger, segment

    def tag_file(
        self, path: Path, input_format: InputFormat, should_strip_labels: bool, columns: ColumnNames | None
    ) -> Iterator[str]:
        """Return the output of `forxa tag`."""
        if input_format == "raw":
            if columns:
                raise ForxaError(f"{path}: --column does not apply to --format raw")
            if not self.segment:
                raise ForxaError(
                    "--format raw needs a segmenter, and this tagger has none; borrow one with --segmenter DIR, "
                    "from a joint tagger whose treebank has `# text` or SpaceAfter"
                )
        elif input_format != "auto" or not self.segment or columns or is_structured_file(path):
            return self.tagger.tag_file(path, input_format, should_strip_labels, columns)
        return self._tag_text_file(path, input_format, should_strip_labels)

    def _tag_text_file(self, path: Path, input_format: InputFormat, should_strip_labels: bool) -> Iterator[str]:
        tags = self.tagger.get_column_file_labels()
        with peek_text(path) as text:
            if input_format == "raw" or (
                is_running_text(path, text.first_lines, tags) and not has_numbered_sentences(text.first_lines)
            ):
                assert self.segment
                sentences = segment_passages(split_passages(read_running_text(text)), self.segment)
                yield from (predicted.serialize() for _, predicted, _ in self._annotate(sentences, path, False))
            else:
                sentences_of_words = stream_input(path, input_format, tags, numbered_lines=text.read_lines())
                yield from self.tagger.tag_sentences(sentences_of_words, should_strip_labels)

    def stream_documents(self, texts: Iterable[str]) -> Iterator[Document]:
        for batch in split_chunks(map(self._validate_text, texts), len):
            documents = [Document(text, []) for text in batch]
            for raw, predicted, confidences in self._annotate(self._segment_texts(batch), TEXT_PATH, True):
                sentence = document.Sentence.from_prediction(raw, predicted, confidences)
                documents[raw.passage.text_index].sentences.append(sentence)
            yield from documents

    def annotate_texts(self, texts: Iterable[str]) -> Iterator[Sentence]:
        """Yield the predicted sentences with the words that the tagger reads, which may be whole multiword tokens."""
        sentences = self._segment_texts(map(self._validate_text, texts))
        return (predicted for _, (predicted, _) in self._predict(sentences, TEXT_PATH, False))

    def _segment_texts(self, texts: Iterable[str]) -> Iterator[RawSentence]:
        passages = (passage for index, text in enumerate(texts) for passage in split_passages([text], index))
        return segment_passages(passages, self.segment or split_tokenized_text)

    def _predict(
        self, sentences: Iterable[RawSentence], path: Path, with_confidences: bool
    ) -> Iterator[tuple[NumberedSentence, tuple[Sentence, Confidences]]]:
        """Sentence IDs count from 1 in each text."""
        texts = groupby(sentences, lambda sentence: sentence.passage.text_index)
        numbered = (
            (number, raw, self._join_contractions(raw)) for _, text in texts for number, raw in enumerate(text, 1)
        )
        pending, inputs = tee(numbered)
        # A tagger that reads the adjacent sentences takes one text at a time, so that no text affects another.
        groups = groupby(inputs, lambda item: item[1].passage.text_index if self.tagger.context_size else 0)
        predictions = chain.from_iterable(
            self.tagger.stream_scored_predictions(
                (build_conllu_sentence(joined, path, number) for number, _, joined in group), with_confidences
            )
            for _, group in groups
        )
        return zip(pending, predictions, strict=True)

    def _annotate(
        self, sentences: Iterable[RawSentence], path: Path, with_confidences: bool
    ) -> Iterator[tuple[RawSentence, Sentence, Confidences]]:
        """Yield the predictions on the segmenter's words."""
        for (number, raw, joined), (predicted, confidences) in self._predict(sentences, path, with_confidences):
            if joined.tokens != raw.tokens:
                part_counts = count_word_parts(raw, joined)
                predicted = build_conllu_sentence(raw, path, number).replace_column(
                    "ner", self._split_labels(predicted.get_column("ner"), part_counts)
                )
                confidences = {
                    name: [value for value, count in zip(values, part_counts, strict=True) for _ in range(count)]
                    for name, values in confidences.items()
                }
            yield raw, predicted, confidences

    def _validate_text(self, text: str) -> str:
        if not isinstance(text, str):
            raise ForxaError(f"a text must be a str, got {type(text).__name__}")
        if match := SURROGATE.search(text):
            raise ForxaError(f"the text has the unpaired surrogate {match[0]!r} at offset {match.start()}")
        if not self.segment:
            remedy = "pass segmenter=DIR to forxa.load, or call tag([...]) to split at spaces regardless"
            require_tokenized_text(TEXT_PATH, text[:BLOCK_LENGTH].splitlines()[:DETECTION_LINE_COUNT], remedy)
        return text

    def _join_contractions(self, sentence: RawSentence) -> RawSentence:
        """Return `sentence` with a single word for each multiword token that the tagger's training set left whole."""
        text = sentence.passage.text
        return sentence._replace(
            tokens=[
                token._replace(words=())
                if token.words and self.tagger.is_trained_on_whole_token(text[token.start : token.end])
                else token
                for token in sentence.tokens
            ]
        )

    def _split_labels(self, labels: list[str], part_counts: list[int]) -> list[str]:
        label_set = self.tagger.get_column_file_labels()
        pairs = zip(labels, part_counts, strict=True)
        return [part for label, count in pairs for part in split_entity_label(label, count, label_set)]


def count_word_parts(sentence: RawSentence, joined: RawSentence) -> list[int]:
    """Return, for each word of `joined`, how many words of `sentence` it stands for."""
    counts = []
    for token, joined_token in zip(sentence.tokens, joined.tokens, strict=True):
        counts += [1] * len(joined_token.words) or [len(token.words) or 1]
    return counts


def read_running_text(text: PeekedText) -> Iterable[str]:
    """Return the text as blocks. A treebank gives its running text, without its annotation and boundaries."""
    if is_treebank(text.path, text.first_lines):
        sentences = list(parse_lines(text.path, text.read_lines(), is_conllu=True))
        if not has_running_text(sentences):
            log.warning("%s: the treebank records no spacing, so spaces reveal its token boundaries", text.path)
        return [build_running_text(sentences)]
    return text.read_blocks()


def require_predictor(predictor: Predictor, predictor_class: type[PredictorT], feature_name: str) -> PredictorT:
    if not isinstance(predictor, predictor_class):
        raise ForxaError(f"{feature_name} is not supported by a model of the task {predictor.config['task']}")
    return predictor


def load_components(
    directory: Path, runtime_settings: RuntimeSettings, int8: ToggleMode, segmenter_directory: Path | None
) -> tuple[Predictor, SegmentFunction | None]:
    """Return the tagger, and the segmenter of `segmenter_directory` or else its own, if it has one."""
    if segmenter_directory:
        require_segmenter(segmenter_directory)
    predictor = load_predictor(directory, runtime_settings, int8)
    if segmenter_directory and not segmenter_directory.samefile(directory):
        require_predictor(predictor, SentencePredictor, "a segmenter")
        load_segmenting_tagger = partial(load_predictor, segmenter_directory.absolute(), runtime_settings, int8)
        return predictor, defer_segmenter(segmenter_directory, load_segmenting_tagger)
    return predictor, defer_segmenter(directory, lambda: predictor) if has_segmenter(directory) else None


def load_pipeline(
    directory: Path, runtime_settings: RuntimeSettings, int8: ToggleMode, segmenter_directory: Path | None = None
) -> Pipeline:
    predictor, segment = load_components(directory, runtime_settings, int8, segmenter_directory)
    return Pipeline(require_predictor(predictor, SentencePredictor, "annotating text"), segment)
