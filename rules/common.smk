# Loads and validates the configuration, and defines the helpers that the rules share.
import json
import os
import re
import shlex
import sys

# A checkout imports its own package, even if another forxa is installed.
sys.path.insert(0, str(Path(str(workflow.current_basedir)).parent / "workflow_scripts"))

from forxa.settings import format_flags
from forxa.sources.languages import get_language_tag
from forxa.stage_versions import get_kind_version_params, get_version_params, hash_module_sources
from forxa.study.evaluation_modes import Mode
from forxa.study.gpu_sharing import GpuShare, GpuSharePlanner
from forxa.study.hooks import WorkflowHooks, configure_job_environment, load_study
from forxa.study.packaged import prepare_import_directory
from forxa.study.report_plan import build_report_plan, list_report_inputs
from forxa.study.resources import build_resources, build_runtime_flags, get_gpu_count
from forxa.study.snakemake_internals import install_hooks, is_local_run, is_remote_job
from forxa.study.split_usage import list_evaluation_paths
from forxa.study.table_plan import build_table_plan, list_table_inputs
from forxa.study.targets import list_dataset_paths, list_default_targets

study = load_study(workflow, config)
settings, paths, inputs, selection = study.config, study.paths, study.paths.inputs, study.selection
corpus, ROOT = paths.corpus, paths.root
gpu_share_planner = GpuSharePlanner(paths)

hooks = WorkflowHooks(workflow, study, rule_directory=Path(str(workflow.current_basedir)))
install_hooks(workflow, hooks)
configure_job_environment(workflow, study)
# Jobs import the same package. This is a shell prefix because Snakemake removes PYTHONPATH from conda jobs.
IMPORT_DIRECTORY = shlex.quote(str(prepare_import_directory()))
shell.prefix("set -euo pipefail; export PYTHONPATH={IMPORT_DIRECTORY}${{PYTHONPATH:+:$PYTHONPATH}}; ")


def get_wildcard_regex(names):
    """Return a regex that matches exactly `names`, and nothing if `names` is empty."""
    return "|".join(map(re.escape, names)) or "(?!)"


# A job reruns when the value of a tracked param changes. A param is untracked if its function takes `input`,
# `output`, `threads` or `resources`, so an unused `resources` argument in a rule is deliberate.
def get_untracked_param(value):
    return lambda wildcards, resources: value


def get_optional_param(name, value):
    """Return a tracked param only if `value` is set, so that a disabled option invalidates no output."""
    return {name: value} if value else {}


def get_input_flags_param(flag, input_name):
    """Return an untracked param with one `flag` for each file of the input `input_name`, which may be empty."""
    return lambda wildcards, input: [f"{flag}={path}" for path in input[input_name]]


def get_mode_param(*flags):
    """Return an untracked param that is `flags` for a job on raw text, and empty for one on gold words."""
    return lambda wildcards, resources: flags if wildcards.mode == Mode.RAW_TEXT else ()


def get_settings_params(resolve_settings, get_versions=lambda wildcards: {}):
    """Return all the settings as untracked flags for the command, and the non-default ones as a tracked param."""
    return {
        "settings": lambda wildcards, resources: resolve_settings(wildcards).to_flags(),
        "tracked_settings": lambda wildcards: format_flags(
            resolve_settings(wildcards).dump_non_defaults() | get_versions(wildcards)
        ),
    }


def get_filter_params():
    """Return the params that the rules `filter_scan` and `filter` share."""
    return {
        **get_settings_params(lambda wildcards: settings.corpus.filters),
        **get_version_params("filter"),
        "language": get_language_tag(settings.language),
    }


def get_finetune_params():
    """Return the params that the rules `trial` and `finetune` share."""

    def resolve_settings(wildcards):
        point_index = int(wildcards.point) if "point" in wildcards.keys() else None
        return settings.resolve_finetune_settings(wildcards.task, wildcards.model, point_index)

    def get_kind(wildcards):
        return settings.tasks[wildcards.task].kind

    return {
        **get_settings_params(resolve_settings, lambda wildcards: get_kind_version_params(get_kind(wildcards))),
        **get_version_params("finetune"),
        "kind": get_kind,
        "auxiliary": get_input_flags_param("--auxiliary", "auxiliary"),
        "runtime_flags": get_runtime_flags,
    }


def get_tagger_metadata_flags(wildcards, resources):
    return study.build_run_metadata("/".join(wildcards), wildcards.task).to_flags()


def get_runtime_flags(wildcards, resources):
    return build_runtime_flags(settings, resources, is_remote_job(workflow))


def get_gpu_share(request, wildcards, is_training):
    """A cluster allocates whole GPUs."""
    if is_remote_job(workflow) or not is_local_run(workflow):
        return GpuShare(request.threads)
    return gpu_share_planner.plan_share(request, wildcards.model, wildcards.task, is_training)


def get_shared_threads(request, is_training):
    """Return the `threads` of a rule whose jobs may share a GPU."""
    return lambda wildcards: get_gpu_share(request, wildcards, is_training).threads


def get_shared_resources(request, is_training):
    """Return the `resources` of a rule whose jobs may share a GPU."""
    return {
        **build_resources(settings, request),
        "gpu_slots": lambda wildcards: get_gpu_share(request, wildcards, is_training).slot_count,
        "tokens_per_pass": lambda wildcards: get_gpu_share(request, wildcards, is_training).micro_batch_tokens,
    }


wildcard_constraints:
    model=get_wildcard_regex(settings.models),
    task=get_wildcard_regex(settings.tasks),
    dataset=get_wildcard_regex(settings.datasets),
    mode=get_wildcard_regex(Mode),
    seed=r"\d+",
    owner=get_wildcard_regex([*settings.models, *settings.vocabularies]),
    point=r"\d+",
    shard=get_wildcard_regex(["dev", *corpus.list_shard_names()]),
    split="train|dev|test",
    suffix="conllu|tsv|json",
