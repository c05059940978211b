"""Graphed layers train like eager ones. On a CPU, the captured callbacks are called again instead of replayed."""

import numpy as np
import pytest
import torch

from forxa.models import cuda_graphs
from forxa.models.bert_encoder import BertEncoder
from forxa.models.encoder import ParameterGroup
from forxa.models.examples import Example
from forxa.models.packing import split_micro_batches
from forxa.pretrain.model import MaskedLanguageModel, build_bert_config
from forxa.runtime.device import Hardware
from forxa.settings import PretrainSettings, load_defaults
from forxa.tokenization.vocabulary import Vocabulary
from forxa.training.trainer import Trainer, TrainingSpec
from support import make_hardware

REQUIRES_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a GPU")
# Bucketed shapes recur, and the last batch exceeds MAX_GRAPH_TOKENS.
LENGTHS_BY_STEP = [[5, 9], [100, 90, 7], [140, 3], [30, 30], [70, 80, 60], [2], [120, 120, 120]]
MAX_GRAPH_TOKENS = 300
LEARNING_RATE = 1e-3


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=REQUIRES_GPU)])
def device(request, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(cuda_graphs, "GraphCapturer", lambda: lambda *callbacks: callbacks)
    return request.param


@pytest.fixture
def make_trainer(corpus, monkeypatch):
    def build_trainer(device, max_graph_tokens, micro_batch_tokens=1000, frozen_modules=(), dropout=0):
        monkeypatch.setattr(Hardware, "get_max_graph_tokens", lambda _: max_graph_tokens)
        overrides = {"layers": 3, "width": 32, "heads": 2, "dropout": dropout, "warmup": 0, "epsilon": 1e-4}
        settings = PretrainSettings(**load_defaults()["pretrain"] | overrides)
        hardware = make_hardware(device=device)
        torch.manual_seed(0)
        model = MaskedLanguageModel(build_bert_config(settings, Vocabulary.from_directory(corpus[1]))).to(device)
        for name in frozen_modules:
            model.bert.get_submodule(name).requires_grad_(False)

        def get_micro_batches(step, total_steps):
            sequences = map(np.random.default_rng(step).permutation, LENGTHS_BY_STEP[step])
            examples = [Example(ids, np.arange(len(ids)), ids) for ids in sequences]
            return split_micro_batches(examples, micro_batch_tokens, hardware.device)

        encoder = BertEncoder(model.bert)
        head_group = ParameterGroup(list(model.cls.parameters()), LEARNING_RATE)
        spec = TrainingSpec(
            name="test",
            model=model,
            encoder=encoder,
            parameter_groups=[*encoder.group_parameters(lambda depth: LEARNING_RATE), head_group],
            get_micro_batches=get_micro_batches,
            max_steps=len(LENGTHS_BY_STEP),
            seed=1,
            settings=settings,
            evaluate=dict,
            evaluation_count=1,
        )
        return Trainer(spec, hardware)

    return build_trainer


@pytest.mark.parametrize(
    ("options", "graph_count"),
    [
        ({}, 4),
        ({"micro_batch_tokens": 100}, 2),
        ({"frozen_modules": ["embeddings", "encoder.layer.0"]}, 4),
        ({"frozen_modules": ["embeddings", "encoder.layer.0", "encoder.layer.1"]}, 0),
    ],
    ids=["one micro-batch", "accumulated", "partly frozen", "frozen"],
)
def test_graphed_training_matches_eager_training(make_trainer, device, options, graph_count):
    eager, graphed = (make_trainer(device, max_tokens, **options) for max_tokens in (0, MAX_GRAPH_TOKENS))
    for _ in LENGTHS_BY_STEP:
        eager.run_step()
        graphed.run_step()
    assert eager.spec.model.bert.graphed_layers is None
    assert len(graphed.spec.model.bert.graphed_layers.graphs) == graph_count
    torch.testing.assert_close(graphed.loss_sum, eager.loss_sum)
    torch.testing.assert_close(graphed.weights.master_weights, eager.weights.master_weights, atol=1e-5, rtol=1e-4)


@REQUIRES_GPU
def test_graph_dropout_depends_only_on_seed(make_trainer):
    spec = make_trainer("cuda", MAX_GRAPH_TOKENS, dropout=0.5).spec
    [batch] = spec.get_micro_batches(0, 1)
    hidden_states = torch.randn(14, 32, device="cuda", requires_grad=True)

    def run_graphed_layers(seed):
        torch.manual_seed(seed)
        return spec.model.bert.graphed_layers(hidden_states, batch)

    captured_output, replayed_output, other_seed_output = map(run_graphed_layers, (1, 1, 2))
    assert torch.equal(captured_output, replayed_output)
    assert not torch.equal(replayed_output, other_seed_output)
