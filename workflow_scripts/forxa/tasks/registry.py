"""The declaration of every kind of task. Does not import torch."""

from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from forxa.tasks import validation
from forxa.tasks.label_codecs import LabelCodec, build_column_codec, build_entity_codec, build_tree_codec
from forxa.trees.encodings import ENCODINGS

if TYPE_CHECKING:
    from forxa.tasks.base import TaskModel

TOKEN_CLASSIFIER = "forxa.tasks.token_classification:TokenClassifier"


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    model_class_name: str  # MODULE:CLASS, imported on first use
    formats: tuple[str, ...]  # the dataset formats that it accepts
    metrics: tuple[str, ...]  # those that a table may show
    find_problems: validation.ProblemFinder
    label_codec: LabelCodec | None = None  # for a token classifier
    tree_encoding: str | None = None  # the key in ENCODINGS, if the task parses by sequence labelling
    accuracy_column: str | None = None  # the CoNLL-U column whose accuracy is the metric "accuracy"
    default_for_format: str | None = None  # a dataset of this format needs no `kind`
    table_note: str = ""
    is_int8_default: bool = False  # set only where quantization was measured to cost under 0.15 points
    has_segmenter: bool = False  # whether fine-tuning also trains a segmenter of running text

    def load_model_class(self) -> "type[TaskModel]":
        return resolve_name(self.model_class_name)

    def get_score_key(self, metric: str, dataset_format: str) -> str:
        """Return the key of `metric` in the JSON of `forxa score`, which names a treebank's accuracies by column."""
        if metric == "accuracy" and dataset_format == "conllu" and self.accuracy_column:
            return self.accuracy_column
        return metric


def declare_tagging_task(column: str) -> TaskSpec:
    return TaskSpec(
        model_class_name=TOKEN_CLASSIFIER,
        formats=("conllu", "columns"),
        metrics=("accuracy",),
        find_problems=partial(validation.find_tag_problems, column),
        label_codec=build_column_codec(column),
        accuracy_column=column,
        is_int8_default=True,
    )


def declare_parsing_task(tree_encoding: str) -> TaskSpec:
    return TaskSpec(
        model_class_name=TOKEN_CLASSIFIER,
        formats=("conllu",),
        metrics=("uas", "las"),
        find_problems=validation.find_tree_problems,
        label_codec=build_tree_codec(ENCODINGS[tree_encoding]),
        tree_encoding=tree_encoding,
        is_int8_default=True,
    )


TASK_SPECS = {
    "upos": declare_tagging_task("upos"),
    "xpos": declare_tagging_task("xpos"),
    "ner": TaskSpec(
        model_class_name=TOKEN_CLASSIFIER,
        formats=("conllu", "columns"),
        metrics=("precision", "recall", "f1", "strict_precision", "strict_recall", "strict_f1"),
        find_problems=validation.find_entity_problems,
        label_codec=build_entity_codec(),
        table_note="Entities follow the CoNLL convention, where I- may open one; strict columns follow the gold scheme",
    ),
    "parse": declare_parsing_task("bracket"),
    "parse-2planar": declare_parsing_task("2planar"),
    "parse-7bit": declare_parsing_task("7bit"),
    "joint": TaskSpec(
        model_class_name="forxa.tasks.joint:JointTagger",
        formats=("conllu",),
        metrics=("upos", "xpos", "feats", "lemma", "uas", "las"),
        find_problems=validation.find_joint_problems,
        default_for_format="conllu",
        is_int8_default=True,
        has_segmenter=True,
    ),
    "classify": TaskSpec(
        model_class_name="forxa.tasks.sequence_classification:SequenceClassifier",
        formats=("records",),
        metrics=("accuracy",),
        find_problems=validation.find_record_problems,
        default_for_format="records",
    ),
    "qa": TaskSpec(
        model_class_name="forxa.tasks.question_answering:QuestionAnsweringModel",
        formats=("squad",),
        metrics=("f1", "exact_match"),
        find_problems=validation.find_question_problems,
        default_for_format="squad",
    ),
}
DEFAULT_TASK_BY_FORMAT = {spec.default_for_format: name for name, spec in TASK_SPECS.items() if spec.default_for_format}
