"""The Python interface to a fine-tuned model."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from forxa.errors import ForxaError
from forxa.formats.column_names import ColumnNames
from forxa.formats.document import Document, iterate_word_fields
from forxa.formats.records import TextRecord
from forxa.formats.squad import Question, normalize_nfc
from forxa.formats.text import InputFormat, build_text_sentence
from forxa.inference.pipeline import Pipeline, load_components, require_predictor
from forxa.settings import RuntimeSettings, ToggleMode
from forxa.tasks.prediction.question_answering import AnswerPredictor
from forxa.tasks.prediction.sentence_tagger import SentencePredictor
from forxa.tasks.prediction.sequence_classification import SequencePredictor

PAIR_COLUMNS = ("sentence1", "sentence2")


class Word(NamedTuple):
    """A field that the model does not predict is None. `head` counts words from 1, and 0 is the root."""

    form: str
    lemma: str | None = None
    upos: str | None = None
    xpos: str | None = None
    feats: str | None = None
    head: int | None = None
    deprel: str | None = None
    ner: str | None = None


class LoadedTagger:
    def __init__(
        self,
        directory: Path,
        runtime_settings: RuntimeSettings,
        int8: ToggleMode,
        segmenter_directory: Path | None = None,
    ) -> None:
        self._model, self._segment = load_components(directory, runtime_settings, int8, segmenter_directory)

    def _build_pipeline(self, feature_name: str) -> Pipeline:
        tagger = require_predictor(self._model, SentencePredictor, feature_name)
        return Pipeline(tagger, self._segment)

    def __call__(self, text: str) -> Document:
        """Segment and annotate `text`. Without a segmenter, it must have one tokenized sentence per line."""
        return next(self.stream_documents([text]))

    def stream_documents(self, texts: Iterable[str]) -> Iterator[Document]:
        """Yield a document for each of `texts`, in order. Short texts are batched together."""
        if isinstance(texts, str):
            raise ForxaError("stream_documents takes several texts; call the tagger itself on a single one")
        return self._build_pipeline("annotating a document").stream_documents(texts)

    def classify(self, texts: Iterable[str | Sequence[str]]) -> Iterator[str]:
        """Yield the label of each text, or of each pair of texts."""
        if isinstance(texts, str):
            raise ForxaError("classify takes several texts; put a single one in a list")
        model = require_predictor(self._model, SequencePredictor, "classify")
        rows = (
            {"text": item} if isinstance(item, str) else dict(zip(PAIR_COLUMNS, item, strict=True)) for item in texts
        )
        records = (TextRecord(Path("text"), number, cells) for number, cells in enumerate(rows, 1))
        return (record.get_label() for record in model.stream_predictions(records))

    def answer(self, question: str, context: str) -> str:
        """Return the span of `context` that best answers `question`. It may be empty after training on SQuAD 2."""
        model = require_predictor(self._model, AnswerPredictor, "answer")
        return model.predict([Question(Path(), "", normalize_nfc(question), normalize_nfc(context), [])])[0]

    def tag(self, sentences: Iterable[str | Sequence[str]]) -> Iterator[list[Word]]:
        """Yield the words of each sentence, which is a sequence of words or a whitespace-separated string."""
        if isinstance(sentences, str):
            raise ForxaError("tag takes several sentences; put a single one in a list")
        word_lists = (sentence.split() if isinstance(sentence, str) else sentence for sentence in sentences)
        return self._stream_words(require_predictor(self._model, SentencePredictor, "tag"), word_lists)

    def _stream_words(self, tagger: SentencePredictor, word_lists: Iterable[Sequence[str]]) -> Iterator[list[Word]]:
        sentences = (build_text_sentence(Path("sentence"), number, words) for number, words in enumerate(word_lists, 1))
        for sentence in tagger.stream_predictions(sentences):
            yield [Word(**fields) for fields in iterate_word_fields(sentence, tagger.get_predicted_columns())]

    def tag_file(
        self,
        path: str | os.PathLike[str],
        format: InputFormat = "auto",
        blank: bool = False,
        columns: ColumnNames | None = None,
    ) -> Iterator[str]:
        """Yield the output of `forxa tag`, one sentence at a time. The path "-" is standard input."""
        if format not in get_args(InputFormat):
            raise ForxaError(f"the format {format!r} is not one of: {', '.join(get_args(InputFormat))}")
        input_path = Path("/dev/stdin" if str(path) == "-" else path)
        if format == "raw" or isinstance(self._model, SentencePredictor):
            return self._build_pipeline("the format raw").tag_file(input_path, format, blank, columns)
        return self._model.tag_file(input_path, format, blank, columns)
