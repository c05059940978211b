"""The GPUs come from a fake nvidia-smi, and the machine has 128 GiB of main memory for each."""

import pytest

from forxa.runtime.gpu_locks import SLOTS_PER_GPU
from forxa.study import gpu_sharing
from forxa.study.gpu_sharing import GpuShare, GpuSharePlanner
from forxa.study.paths import StudyPaths
from support import install_nvidia_smi, load_overlay

WHOLE_GPU = GpuShare(threads=8)


@pytest.fixture
def plan_share(tmp_path, monkeypatch):
    def plan_for_machine(overlay="{}", gpu_gibibytes=80, host_gibibytes=128, is_training=True):
        install_nvidia_smi(tmp_path, monkeypatch, [{"memory.total": f"{gpu_gibibytes << 10} MiB"}])
        monkeypatch.setattr(gpu_sharing, "get_host_bytes_per_gpu", lambda: host_gibibytes << 30)
        config = load_overlay(overlay)
        request = config.resources.finetune if is_training else config.resources.predict
        return GpuSharePlanner(StudyPaths(config, [])).plan_share(request, "base", "treegal_upos", is_training)

    return plan_for_machine


def test_eight_base_size_jobs_fit_an_80_gb_gpu_and_eight_cores(plan_share):
    for is_training in (True, False):
        share = plan_share(is_training=is_training)
        assert share.threads == 1 and 8 * share.slot_count <= SLOTS_PER_GPU


def test_smaller_gpu_takes_fewer_jobs_with_the_same_micro_batch_size(plan_share):
    large, small = plan_share(), plan_share(gpu_gibibytes=24)
    assert large.slot_count < small.slot_count <= SLOTS_PER_GPU // 2
    assert large.micro_batch_tokens == small.micro_batch_tokens
    assert plan_share(gpu_gibibytes=8) == WHOLE_GPU


def test_share_holds_the_largest_batch_of_the_grid(plan_share):
    share = plan_share("grid: {batch_size: [8, 64]}")
    assert share.micro_batch_tokens == 64 * 128
    assert share.slot_count > plan_share().slot_count


def test_configured_micro_batch_size_or_share_is_kept(plan_share):
    assert plan_share("machine: {tokens_per_pass: 16384}")[1:] == (9, 16384)
    assert plan_share("machine: {gpu_share: 0.5}") == GpuShare(4, SLOTS_PER_GPU // 2, None)


def test_main_memory_limits_the_jobs_but_not_the_micro_batch_size(plan_share):
    assert plan_share(host_gibibytes=16)[1:] == (SLOTS_PER_GPU // 2, plan_share().micro_batch_tokens)


@pytest.mark.parametrize("overlay", ["machine: {device: cpu}", "resources: {finetune: {gpu: 0}}"])
def test_job_without_a_gpu_keeps_its_threads(plan_share, overlay):
    assert plan_share(overlay) == WHOLE_GPU


def test_student_is_sized_by_its_own_encoder_and_not_its_teacher(plan_share):
    overlay = "{study: {models: [mbert]}, models: {base: {distill: mbert}, base-2ph: {init: small}}}"
    assert plan_share(overlay, gpu_gibibytes=24).slot_count < plan_share(gpu_gibibytes=24).slot_count / 2
