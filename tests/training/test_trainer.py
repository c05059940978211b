"""The training loop on a CPU, including what GPU throughput needs: no host synchronization and static shapes."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from forxa.pretrain.model import MaskedLanguageModel, build_bert_config
from forxa.pretrain.run import build_pretraining_spec
from forxa.settings import PretrainSettings, load_defaults
from forxa.tokenization.vocabulary import Vocabulary
from forxa.training.checkpoint import CheckpointManager
from forxa.training.optimizer import Optimizer
from forxa.training.trainer import Trainer
from support import make_hardware

TINY_SETTINGS = {"layers": 3, "width": 32, "heads": 2, "length": 16, "batch_size": 4, "dev_tokens": 64, "dropout": 0}
SYNCHRONIZING_OPERATORS = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "isin"}


@pytest.fixture
def make_trainer(corpus):
    vocabulary_directory, train_path, dev_path = corpus[1::2]
    vocabulary = Vocabulary.from_directory(vocabulary_directory)

    def build_trainer(hardware, **overrides):
        settings = PretrainSettings(**load_defaults()["pretrain"] | TINY_SETTINGS | overrides)
        torch.manual_seed(0)
        model = MaskedLanguageModel(build_bert_config(settings, vocabulary))
        spec = build_pretraining_spec("test", model, vocabulary, train_path, dev_path, settings, hardware)
        return Trainer(spec, hardware)

    return build_trainer


class OperatorTracer(TorchDispatchMode):
    """Records the name and the input shapes of each operator call."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        self.calls.append((operator.overloadpacket.__name__, [arg.shape for arg in args if torch.is_tensor(arg)]))
        return operator(*args, **kwargs or {})


@pytest.mark.parametrize("muon_factor", [0, 2])
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_step_has_static_shapes_and_no_host_synchronization(make_trainer, precision, muon_factor):
    hardware = make_hardware(precision=precision, tokens_per_pass=32)
    trainer, traces = make_trainer(hardware, dropout=0.1, muon_factor=muon_factor), []
    for _ in range(2):
        with OperatorTracer() as tracer:
            trainer.run_step()
        traces.append(tracer.calls)
    assert len(traces[0]) > 500
    assert traces[0] == traces[1]
    assert not {name for name, _ in traces[0]} & SYNCHRONIZING_OPERATORS


def test_compiled_layers_share_graphs_and_match_eager_training(make_trainer, monkeypatch):
    graphs = []

    def record_graph(graph, example_inputs):
        graphs.append(graph)
        return graph.forward

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=record_graph, fullgraph=True))
    compiled, eager = (make_trainer(make_hardware(compile=mode)) for mode in ("always", "auto"))
    for trainer in (compiled, eager):
        for _ in range(3):
            trainer.run_step()
            trainer.run_evaluation()
    assert len(graphs) == 2  # one for the last layer, and one for all others
    torch.testing.assert_close(compiled.weights.master_weights, eager.weights.master_weights)


@pytest.mark.parametrize("muon_factor", [0, 2])
def test_fp16_overflow_skips_step_and_halves_loss_scale(make_trainer, muon_factor):
    trainer = make_trainer(make_hardware(precision="fp16"), muon_factor=muon_factor)
    initial_weights = {name: weight.clone() for name, weight in trainer.weights.master_weights.items()}
    trainer.loss_scaler.scale.fill_(2.0**40)
    trainer.run_step()
    assert trainer.loss_scaler.scale == 2.0**39
    assert all(torch.equal(weight, initial_weights[name]) for name, weight in trainer.weights.master_weights.items())
    assert not any(momentum.any() for momentum in trainer.optimizer.state["exp_avg"].values())


def test_muon_updates_only_the_matrices_of_hidden_layers(make_trainer):
    trainers = [make_trainer(make_hardware(), muon_factor=factor, intermediate_size=48) for factor in (0, 2)]
    for trainer in trainers:
        trainer.run_step()
    adamw_weights, muon_weights = (trainer.weights.master_weights for trainer in trainers)
    changed_names = {name for name, weight in adamw_weights.items() if not torch.equal(weight, muon_weights[name])}
    assert changed_names == {name for name, weight in adamw_weights.items() if ".layer." in name and weight.ndim == 2}
    assert muon_weights["bert.encoder.layer.0.intermediate.dense.weight"].shape == (48, 32)


def test_muon_resumes_bitwise_exactly(make_trainer, tmp_path):
    original, resumed = (make_trainer(make_hardware(), muon_factor=2, warmup=0) for _ in range(2))
    checkpoints = CheckpointManager(tmp_path / "output", {}, {})
    original.run_step()
    original.save_checkpoint(checkpoints)
    resumed.restore_checkpoint(checkpoints.load())
    for trainer in (original, resumed):
        trainer.run_step()
    torch.testing.assert_close(resumed.weights.master_weights, original.weights.master_weights, rtol=0, atol=0)


@pytest.mark.parametrize("muon_factor", [0, 2])
def test_master_weights_accumulate_updates_below_bf16_resolution(make_trainer, muon_factor):
    trainer = make_trainer(make_hardware(precision="bf16"), learning_rate=1e-6, warmup=0, muon_factor=muon_factor)
    name, master_weights = "bert.encoder.layer.0.output.dense.weight", trainer.weights.master_weights
    initial_weight = master_weights[name].clone()
    trainer.run_step()
    assert (master_weights[name] != initial_weight).float().mean() > 0.99
    assert torch.equal(trainer.spec.model.get_parameter(name), master_weights[name].bfloat16())


def test_extra_masking_decays_and_does_not_affect_dev_masks(make_trainer):
    baseline_spec, extra_masking_spec = (
        make_trainer(make_hardware(), length=102, batch_size=1, extra_masking=probability).spec
        for probability in (0, 0.25)
    )
    assert [len(extra_masking_spec.get_micro_batches(step, 100)[0].targets) for step in (0, 40, 99)] == [40, 30, 15]
    assert baseline_spec.evaluate() == extra_masking_spec.evaluate()


def test_token_budget_shortens_schedule(make_trainer, tmp_path):
    trainer = make_trainer(make_hardware(), tokens=700, evaluations=2)
    record = trainer.run_training(CheckpointManager(tmp_path / "output", {}, {}))
    assert [(evaluation["step"], evaluation["tokens"]) for evaluation in record["history"]] == [(5, 320), (10, 640)]


def test_time_budget_shortens_schedule_and_excludes_downtime(make_trainer, tmp_path, monkeypatch):
    clock, lr_multipliers = SimpleNamespace(seconds=0), []
    fake_time = SimpleNamespace(monotonic=lambda: clock.seconds, perf_counter=lambda: clock.seconds)
    monkeypatch.setattr("forxa.training.trainer.time", fake_time)
    monkeypatch.setattr(
        Optimizer, "step", lambda self, gradients, lr_multiplier, *_: lr_multipliers.append(lr_multiplier)
    )

    def run_training(interrupted_step):
        trainer = make_trainer(make_hardware(save_minutes=0), hours=1, warmup=0.2, evaluations=4)
        get_micro_batches = trainer.spec.get_micro_batches

        def get_delayed_micro_batches(step, total_steps):
            clock.seconds += 180
            if step == interrupted_step:
                raise KeyboardInterrupt
            return get_micro_batches(step, total_steps)

        trainer.spec = replace(trainer.spec, get_micro_batches=get_delayed_micro_batches)
        return trainer.run_training(CheckpointManager(tmp_path / "output", {}, {}))

    with pytest.raises(KeyboardInterrupt):
        run_training(interrupted_step=7)
    clock.seconds += 86_400
    record = run_training(interrupted_step=None)
    assert [evaluation["step"] for evaluation in record["history"]] == [5, 10, 15, 20]
    assert record["elapsed"] == 3600
    assert lr_multipliers[1:] == [0.5, 0.75, 1, *(remaining_steps / 16 for remaining_steps in range(16, 0, -1))]
