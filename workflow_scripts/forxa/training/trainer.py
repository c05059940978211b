"""The training loop. Batches and dropout depend only on the seed and the step, so resuming is bitwise exact."""

import math
import operator
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NoReturn, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from forxa.errors import ForxaError
from forxa.models.encoder import Encoder, ParameterGroup
from forxa.progress import Progress, log
from forxa.runtime.device import Hardware
from forxa.settings import OptimizerSettings
from forxa.training.checkpoint import Checkpoint, CheckpointManager, TensorGroups
from forxa.training.distributed import SINGLE_PROCESS, DistributedContext
from forxa.training.gradients import GradientAccumulator, compute_total_norm
from forxa.training.metric_logging import MetricLogger, open_metric_logger
from forxa.training.mixed_precision import LossScaler, MixedPrecisionWeights
from forxa.training.optimizer import Optimizer
from forxa.training.preemption import PreemptionHandler, catch_stop_signals
from forxa.training.schedule import compute_lr_multiplier, estimate_total_steps
from forxa.training.state import TrainingState


class TrainingBatch(Protocol):
    @property
    def ids(self) -> Tensor: ...

    @property
    def targets(self) -> Tensor: ...


@dataclass(frozen=True, kw_only=True)
class TrainingSpec:
    name: str
    model: nn.Module  # takes a batch and returns its summed loss
    encoder: Encoder | None = None  # the one inside `model`, if it has one
    parameter_groups: list[ParameterGroup]  # covers every parameter of `model`
    get_micro_batches: Callable[[int, int], Iterable[TrainingBatch]]  # takes the step and the total steps
    max_steps: int
    seed: int
    settings: OptimizerSettings
    evaluate: Callable[[], dict[str, float]]
    evaluation_count: int
    selection_metric: str | None = None  # the key of `evaluate` that selects the weights; None keeps the last
    is_lower_better: bool = False  # for `selection_metric`
    averaged_evaluation_count: int = 0  # keep the mean weights of the last N evaluations; the last one scores that mean
    max_seconds: float = math.inf  # the schedule shortens to end within this time
    corpus_token_count: int | None = None  # stored in checkpoints, to convert another `max_epochs` to steps
    saves_last_step: bool = False  # for a run that more training follows, before the output is written
    is_long_run: bool = False  # whether compilation would pay for itself
    distributed: DistributedContext = SINGLE_PROCESS


class Trainer:
    def __init__(self, spec: TrainingSpec, hardware: Hardware) -> None:
        self.spec, self.hardware = spec, hardware
        self.weights = MixedPrecisionWeights(spec.model, hardware)
        self.accumulator = GradientAccumulator(self.weights.compute_parameters)
        self.loss_scaler = LossScaler(hardware)
        self.optimizer = Optimizer(self.weights, spec.parameter_groups, spec.settings)
        self.state = TrainingState()
        self.best_weights: dict[str, Tensor] = {}  # or the running average
        self.loss_sum = torch.zeros((), device=hardware.device)  # since the last evaluation
        should_capture_graphs = bool(hardware.get_max_graph_tokens()) and spec.distributed.world_size == 1
        if spec.encoder:
            spec.encoder.accelerate_training(hardware, hardware.should_compile(spec.is_long_run), should_capture_graphs)
        self.wrapped_model = spec.distributed.wrap_model(spec.model)

    def run_training(self, checkpoints: CheckpointManager, tensorboard_directory: str = "") -> dict[str, Any]:
        """Train to the last step, leave the selected weights in the model, and return the record of the run."""
        spec, distributed = self.spec, self.spec.distributed
        if checkpoint := checkpoints.load(should_report=distributed.is_main_process):
            if get_shapes(checkpoint.tensor_groups["weights"]) != get_shapes(self.weights.master_weights):
                raise ForxaError(
                    f"{checkpoints.source_path}: its tensor shapes differ from the model's, as when an earlier release "
                    f"read the data differently; remove {checkpoints.path.parent} to train from step 0"
                )
            self.restore_checkpoint(checkpoint)
            del checkpoint  # unmaps the file, which would otherwise occupy disk space until the run ends
            log.info("%s: resuming at step %d", spec.name, self.state.step)
        preemption = PreemptionHandler(self.hardware.settings.requeue)
        try:
            with (
                catch_stop_signals(preemption.request_stop),
                open_metric_logger(tensorboard_directory if distributed.is_main_process else "") as log_metrics,
            ):
                self.run_loop(checkpoints, preemption, log_metrics)
        except (RuntimeError, MemoryError) as error:
            # torch reports a failed CPU allocation as a plain RuntimeError.
            if isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error):
                remedy = "lower machine.tokens_per_pass (--tokens-per-pass) and run again; the last checkpoint is kept"
                raise ForxaError(f"{spec.name}: out of memory at step {self.state.step + 1}; {remedy}") from None
            raise
        copy_by_name(self.weights.master_weights, self.best_weights)
        self.weights.restore_fp32_parameters()
        if spec.encoder:
            spec.encoder.release_graphs()
        multiplier = f"{distributed.world_size} x " if distributed.world_size > 1 else ""
        return {"hardware": f"{multiplier}{self.hardware}", **self.state.to_dict()}

    def run_loop(
        self, checkpoints: CheckpointManager, preemption: PreemptionHandler, log_metrics: MetricLogger
    ) -> None:
        spec, state, distributed = self.spec, self.state, self.spec.distributed
        time_budget = f" or {spec.max_seconds / 3600:g} hours" if math.isfinite(spec.max_seconds) else ""
        log.info("%s: %s steps%s on %s", spec.name, f"{spec.max_steps:,}", time_budget, self.hardware)
        progress = Progress(f"{spec.name}, step", spec.max_steps, state.step)
        checkpoint_time = time.monotonic()
        start_time, total_steps = checkpoint_time - state.elapsed_seconds, self.estimate_total_steps()
        while state.step < total_steps:
            self.run_step()
            # All ranks must agree on the schedule and on stopping.
            state.elapsed_seconds, should_stop = distributed.all_reduce_max(
                time.monotonic() - start_time, preemption.is_stop_requested()
            )
            progress.total = total_steps = self.estimate_total_steps()
            progress.advance()
            is_evaluation_due = state.step * spec.evaluation_count >= total_steps * (len(state.history) + 1)
            if is_evaluation_due or state.step == total_steps:
                log_metrics(state.step, metrics := self.run_evaluation())
                summary = ", ".join(f"{name} {value:.2f}" for name, value in metrics.items())
                progress.show(f"{summary}, {state.token_count / state.step_seconds:,.0f} tokens/s")
                [should_stop] = distributed.all_reduce_max(preemption.is_stop_requested())
            is_checkpoint_due = time.monotonic() - checkpoint_time >= 60 * self.hardware.settings.save_minutes
            is_checkpoint_due |= spec.saves_last_step and state.step == total_steps
            if distributed.is_main_process and (should_stop or is_checkpoint_due):
                self.save_checkpoint(checkpoints)
                checkpoint_time = time.monotonic()
            if should_stop:  # checked only after a step, so a job that makes no progress is never requeued
                self.stop_training(preemption)
        if state.step and state.step not in (evaluation["step"] for evaluation in state.history):
            log_metrics(state.step, self.run_evaluation())  # a reduced budget ends at the step of the checkpoint

    def stop_training(self, preemption: PreemptionHandler) -> NoReturn:
        spec, distributed = self.spec, self.spec.distributed
        if distributed.is_main_process and not preemption.is_interrupted:
            preemption.requeue_job()
        # Also a barrier: torchrun kills the main process as soon as another rank exits.
        [is_interrupted] = distributed.all_reduce_max(preemption.is_interrupted)
        if not is_interrupted:
            raise ForxaError(f"{spec.name}: stop requested, saved at step {self.state.step}; the same command resumes")
        if distributed.is_main_process:
            log.warning("%s: interrupted, saved at step %d; the same command continues", spec.name, self.state.step)
        raise KeyboardInterrupt

    def estimate_total_steps(self) -> int:
        spec, state = self.spec, self.state
        return estimate_total_steps(state.step, state.elapsed_seconds, spec.max_steps, spec.max_seconds)

    def run_step(self) -> None:
        spec, state, distributed, start_time = self.spec, self.state, self.spec.distributed, time.perf_counter()
        seeds = np.random.SeedSequence([spec.seed, state.step]).generate_state(distributed.world_size).tolist()
        torch.manual_seed(seeds[0])
        total_steps = self.estimate_total_steps()
        batches = list(spec.get_micro_batches(state.step, total_steps))
        target_count = max(sum(len(batch.targets) for batch in batches), 1)
        if not distributed.is_main_process:  # all ranks sample the same batches, but different dropout masks
            torch.manual_seed(seeds[distributed.rank])
        if not spec.model.training:
            spec.model.train()
        *leading_batches, last_batch = batches[distributed.rank :: distributed.world_size]
        losses = []
        for batch in leading_batches:
            with distributed.disable_gradient_sync(self.wrapped_model):
                losses.append(self.compute_gradients(batch, target_count))
            self.accumulator.accumulate_gradients()
        if distributed.world_size > 1:
            self.accumulator.move_sums_to_parameters()
        self.loss_sum += distributed.all_reduce_sum(sum(losses, self.compute_gradients(last_batch, target_count)))
        state.token_count += sum(len(batch.ids) for batch in batches)
        self.apply_gradients(compute_lr_multiplier(state.step, total_steps, spec.settings.warmup))
        state.step += 1
        state.step_seconds += time.perf_counter() - start_time

    def compute_gradients(self, batch: TrainingBatch, target_count: int) -> Tensor:
        """Run the forward and backward passes, and return the micro-batch's part of the step's mean loss."""
        with self.hardware.autocast():
            loss = self.wrapped_model(batch) / target_count
        (loss * self.loss_scaler.scale * self.spec.distributed.world_size).backward()  # DDP averages over ranks
        return loss.detach()

    def apply_gradients(self, lr_multiplier: float) -> None:
        gradients = self.accumulator.pop_total_gradients()
        norm = compute_total_norm(list(gradients.values()))
        divisor = torch.maximum(self.loss_scaler.scale, norm / self.spec.settings.clip_norm)  # unscales and clips
        overflow = self.loss_scaler.detect_overflow(norm)
        self.optimizer.step(gradients, lr_multiplier, divisor, overflow)
        self.loss_scaler.update_scale(overflow)

    def run_evaluation(self) -> dict[str, float]:
        spec, state = self.spec, self.state
        step_count = state.step - (state.history[-1]["step"] if state.history else 0)
        train_loss = self.read_finite_loss_sum() / step_count
        self.loss_sum.zero_()
        sample_count = len(state.history) + 1 - (spec.evaluation_count - spec.averaged_evaluation_count)
        if spec.averaged_evaluation_count and sample_count > 0:
            self.update_weight_average(sample_count)
        spec.model.eval()
        with torch.no_grad(), self.hardware.autocast():
            metrics = {"train_loss": train_loss, **spec.evaluate()}
        is_no_worse = operator.le if spec.is_lower_better else operator.ge
        if (key := spec.selection_metric) and all(is_no_worse(metrics[key], other[key]) for other in state.history):
            self.best_weights.clear()  # before copying, so that only one copy is in memory
            for name, weight in self.weights.master_weights.items():
                self.best_weights[name] = weight.to("cpu", copy=True)
            state.best_step = state.step
        state.record_evaluation(metrics)
        return metrics

    def update_weight_average(self, sample_count: int) -> None:
        for name, weight in self.weights.master_weights.items():
            latest = weight.to("cpu", copy=True)
            self.best_weights[name] = self.best_weights.get(name, latest).lerp_(latest, 1 / sample_count)
        if sample_count == self.spec.averaged_evaluation_count:
            self.load_weights(self.best_weights)

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        copy_by_name(self.weights.master_weights, weights)
        self.weights.copy_master_weights(weights)

    def read_finite_loss_sum(self) -> float:
        """Synchronizes CUDA, so it is called only at evaluations and checkpoints."""
        loss_sum = self.loss_sum.item()
        weight_norm = compute_total_norm(list(self.weights.master_weights.values())).item()  # the loss lags by a step
        if not math.isfinite(loss_sum + weight_norm):
            raise ForxaError(f"{self.spec.name}: the loss diverged by step {self.state.step}; lower the learning rate")
        return loss_sum

    def save_checkpoint(self, checkpoints: CheckpointManager) -> None:
        groups: TensorGroups = {"weights": self.weights.master_weights, "best": self.best_weights}
        loss_scales = {self.hardware.precision: self.loss_scaler.scale.item()}
        record = {"loss_sum": self.read_finite_loss_sum(), "loss_scales": loss_scales, **self.state.to_dict()}
        record |= {"max_steps": self.spec.max_steps, "corpus_tokens": self.spec.corpus_token_count}
        checkpoints.save(groups | self.optimizer.state, record)

    def restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        groups, record = checkpoint
        self.load_weights(groups["weights"])
        for group, tensors in self.optimizer.state.items():
            copy_by_name(tensors, groups[group])
        self.best_weights = {name: weight.clone() for name, weight in groups.get("best", {}).items()}
        self.loss_sum.fill_(record["loss_sum"])
        if scale := record["loss_scales"].get(self.hardware.precision):  # the run may have moved to other hardware
            self.loss_scaler.scale.fill_(scale)
        self.state = TrainingState.from_dict(record)


def get_shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}


def copy_by_name(destinations: dict[str, Tensor], sources: dict[str, Tensor]) -> None:
    for name, source in sources.items():
        destinations[name].copy_(source)
