from types import SimpleNamespace

import pytest
from snakemake.iocontainers import ResourceList
from snakemake_executor_plugin_slurm.utils import set_gres_string

from forxa.study.resources import build_resources, build_runtime_flags, get_gpu_count
from support import load_overlay


@pytest.fixture
def config():
    return load_overlay("cluster: {account: a, partition: c, gpu_partition: g}\nresources: {pretrain: {gpu: 2}}")


def test_memory_doubles_per_attempt_up_to_the_cluster_maximum(config):
    compute_memory_mb = build_resources(config, config.resources.pretrain)["mem_mb"]
    assert [compute_memory_mb(None, attempt) for attempt in (1, 2, 3, 4)] == [16000, 32000, 64000, 64000]


def test_only_gpu_jobs_use_the_gpu_partition(config):
    gpu_resources = build_resources(config, config.resources.pretrain)
    cpu_resources = build_resources(config, config.resources.corpus)
    assert (gpu_resources["slurm_account"], gpu_resources["slurm_partition"]) == ("a", "g")
    assert (cpu_resources["slurm_account"], cpu_resources["slurm_partition"]) == ("a", "c")


def test_multi_gpu_job_is_one_task_on_one_node(config):
    resources = build_resources(config, config.resources.pretrain)
    assert (resources["gpu"], resources["nodes"]) == (2, 1)
    assert "tasks" not in resources


def test_only_submitted_jobs_requeue_and_require_cuda(config, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert {"--requeue=True", "--device=cuda"} <= set(build_runtime_flags(config, {"gpu": 2}, is_submitted=True))
    assert {"--requeue=False", "--device=auto"} <= set(build_runtime_flags(config, {"gpu": 2}, is_submitted=False))


@pytest.mark.parametrize(
    ("resources", "is_submitted", "expected"),
    [
        ({"gpu": 2}, False, {"--gpu-share=1", "--tokens-per-pass=0"}),
        ({"gpu": 1, "gpu_slots": 4, "tokens_per_pass": 99}, False, {"--gpu-share=0.25", "--tokens-per-pass=99"}),
        ({"gpu": 0, "gpu_slots": 4}, False, {"--gpu-share=0.0"}),
        ({"gpu": 1}, True, {"--gpu-share=0"}),
    ],
)
def test_only_local_gpu_jobs_wait_for_a_share(config, resources, is_submitted, expected):
    assert expected <= set(build_runtime_flags(config, resources, is_submitted))


@pytest.mark.parametrize(
    ("cluster", "expected"),
    [
        ("{}", " --gpus=2"),
        ("{gpu_model: a100}", " --gpus=a100:2"),
        ("{gres: true}", " --gres=gpu:2"),
        ("{gres: true, gpu_model: a100}", " --gres=gpu:a100:2"),
    ],
)
def test_slurm_plugin_requests_gpus_as_configured(cluster, expected):
    config = load_overlay(f"cluster: {cluster}\nresources: {{pretrain: {{gpu: 2}}}}")
    gpu_resources, cpu_resources = (
        ResourceList(fromdict=build_resources(config, request))
        for request in (config.resources.pretrain, config.resources.corpus)
    )
    assert set_gres_string(SimpleNamespace(resources=gpu_resources)) == expected
    assert set_gres_string(SimpleNamespace(resources=cpu_resources)) == ""
    assert (get_gpu_count(gpu_resources), get_gpu_count(cpu_resources)) == (2, 0)


def test_gpu_constraint_replaces_the_constraint_in_gpu_jobs():
    config = load_overlay("cluster: {constraint: avx2, gpu_constraint: 'a100|h100'}")
    requests = (config.resources.pretrain, config.resources.corpus)
    assert [build_resources(config, request)["constraint"] for request in requests] == ["a100|h100", "avx2"]
