"""The predictor of each task, with its networks on ONNX Runtime."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from forxa.inference.onnx.graphs import load_graph
from forxa.inference.onnx.quantization import quantize_graph
from forxa.inference.onnx.session import Session
from forxa.models.examples import (
    Example,
    FloatArray,
    IntArray,
    build_position_ids,
    locate_outputs,
    partition_by_padded_size,
)
from forxa.tasks.prediction.base import Predictor, TaskModelConfig, WindowGroup, count_subwords
from forxa.tasks.prediction.joint import ArcScores, JointPredictor, WordScores, count_words
from forxa.tasks.prediction.question_answering import AnswerPredictor
from forxa.tasks.prediction.sequence_classification import SequencePredictor
from forxa.tasks.prediction.token_classification import TokenPredictor
from forxa.tasks.registry import TASK_SPECS

MICRO_BATCH_TOKENS = 512  # few, so that the activations stay in the cache


class OnnxModel(Predictor):
    segmenter_class_name = "forxa.inference.onnx.segmenter:OnnxSegmenter"

    def __init__(self, directory: Path, config: TaskModelConfig, is_int8: bool, micro_batch_tokens: int) -> None:
        super().__init__(directory, config)
        self.directory, self.is_int8 = directory.absolute(), is_int8
        self.micro_batch_tokens = micro_batch_tokens or MICRO_BATCH_TOKENS
        self.embeddings, self.layers, self.heads = map(self.create_session, ("embeddings", "layers", "heads"))

    def create_session(self, graph_name: str) -> Session:
        graph = load_graph(self.directory, graph_name)
        return Session(quantize_graph(graph) if self.is_int8 else graph)

    def partition_groups(self, groups: Iterable[WindowGroup]) -> Iterator[list[WindowGroup]]:
        return partition_by_padded_size(groups, count_subwords, self.micro_batch_tokens)

    def encode_examples(self, examples: Sequence[Example], layers: Session | None) -> FloatArray:
        """Return a micro-batch's pooled states, as (outputs, layers, hidden size); without `layers`, embeddings."""
        lengths = [len(example.ids) for example in examples]
        positions = build_position_ids(lengths)
        segment_b_starts = np.repeat([example.segment_b_start or len(example.ids) for example in examples], lengths)
        states = self.embeddings.run_graph(
            input_ids=np.concatenate([example.ids for example in examples]),
            position_ids=positions,
            token_type_ids=1 * (positions >= segment_b_starts),
        )["embeddings"]
        if layers:
            is_token = np.arange(max(lengths)) < np.array(lengths)[:, None]
            states = layers.run_graph(embeddings=states, attention_mask=is_token)["hidden_states"]
        output_positions, pool_offsets = locate_outputs(examples, np.flatnonzero(positions == 0))
        if pool_offsets is None:
            return states[output_positions]
        return compute_means(states, output_positions, pool_offsets)

    def predict_logits(self, examples: Sequence[Example]) -> FloatArray:
        return self.heads.run_graph(word_states=self.encode_examples(examples, self.layers))["logits"]


class OnnxTokenClassifier(OnnxModel, TokenPredictor):
    pass


class OnnxSequenceClassifier(OnnxModel, SequencePredictor):
    pass


class OnnxQuestionAnsweringModel(OnnxModel, AnswerPredictor):
    pass


class OnnxJointTagger(OnnxModel, JointPredictor):
    def __init__(self, directory: Path, config: TaskModelConfig, is_int8: bool, micro_batch_tokens: int) -> None:
        super().__init__(directory, config, is_int8, micro_batch_tokens)
        if self.root_relation:
            self.relations = self.create_session("relations")

    def score_words(self, groups: Sequence[WindowGroup]) -> WordScores:
        word_states = self.encode_examples([*chain(*groups)], self.layers)
        if not self.root_relation:
            return WordScores(self.heads.run_graph(word_states=word_states))
        word_counts = np.array(list(map(count_words, groups)))
        positions = np.arange(word_counts.max() + 1)
        is_word = (positions > 0) & (positions <= word_counts[:, None])
        word_rows = is_word * is_word.cumsum().reshape(is_word.shape)
        outputs = self.heads.run_graph(word_states=word_states, word_rows=word_rows)
        sentence_indices = np.arange(len(groups)).repeat(word_counts)
        arc_scores = outputs["arc_scores"][is_word]
        arc_scores[positions > word_counts[sentence_indices, None]] = -np.inf

        def score_relations(heads: IntArray) -> FloatArray:
            dependents, candidates = outputs["dependent_states"][1:], outputs["head_states"]
            head_states = candidates[word_rows[sentence_indices, heads]]
            return self.relations.run_graph(dependent_states=dependents, head_states=head_states)["logits"]

        arcs = ArcScores(arc_scores, score_relations)
        return {column: arcs if column == "deprel" else outputs[column] for column in self.labels}


ONNX_MODEL_CLASSES: dict[str, type[OnnxModel]] = {  # by the name of the torch class
    "TokenClassifier": OnnxTokenClassifier,
    "JointTagger": OnnxJointTagger,
    "SequenceClassifier": OnnxSequenceClassifier,
    "QuestionAnsweringModel": OnnxQuestionAnsweringModel,
}


def get_onnx_model_class(task: str) -> type[OnnxModel]:
    return ONNX_MODEL_CLASSES[TASK_SPECS[task].model_class_name.partition(":")[2]]


def compute_means(states: FloatArray, positions: IntArray, offsets: IntArray) -> FloatArray:
    """Return the mean of `states` over each run of `positions`. Run `i` starts at `offsets[i]`."""
    sizes, means = np.diff(offsets, append=len(positions)), states[positions[offsets]]
    for size in set(sizes.tolist()) - {1}:
        run_indices = np.flatnonzero(sizes == size)
        means[run_indices] = states[positions[offsets[run_indices, None] + np.arange(size)]].mean(1)
    return means
