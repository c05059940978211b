"""Every use of Snakemake's undocumented API. Review this module when upgrading Snakemake."""

import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partialmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

import snakemake.api  # noqa: F401  (imported first, since the modules below import each other)
from snakemake.common.configfile import load_configfile
from snakemake.dag import DAG
from snakemake.executors.local import Executor
from snakemake.jobs import AbstractJob, Job, Reason
from snakemake.logging import logger
from snakemake.persistence import NO_PARAMS_CHANGE
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.settings.types import DeploymentMethod

from forxa.runtime.gpu_locks import SLOTS_PER_GPU
from forxa.study.job_records import JobDescription
from forxa.study.resources import get_gpu_slot_count

if TYPE_CHECKING:
    from snakemake.workflow import Workflow

    from forxa.study.hooks import WorkflowHooks

INTERRUPTED_COMMAND_MESSAGES = (f"exit status {128 + signal.SIGINT}.", "SIGINT")


def parse_config_arguments(assignments: list[str]) -> dict[str, Any]:
    """Parse KEY=VALUE strings as Snakemake's --config does."""
    from snakemake.cli import parse_config

    return parse_config(assignments)


def log_warning(message: str) -> None:
    logger.warning(message)


def list_overlay_paths(workflow: "Workflow") -> list[Path]:
    """Return the arguments of --configfile."""
    return list(workflow.overwrite_configfiles or [])


def read_config_layers(workflow: "Workflow") -> list[dict[str, Any]]:
    """Return the `configfile` directives, the arguments of --configfile, and --config, in rising precedence."""
    overlay_paths = list_overlay_paths(workflow)
    paths = [*workflow.configfiles[len(overlay_paths) :], *overlay_paths]
    return [*map(load_configfile, paths), dict(workflow.config_settings.config)]


def is_rule_output(workflow: "Workflow", path: Path) -> bool:
    return any(rule.is_producer(str(path)) for rule in workflow.rules)


def is_touch_run(workflow: "Workflow") -> bool:
    return workflow.touch


def is_local_run(workflow: "Workflow") -> bool:
    """Return whether the executor runs jobs on this machine."""
    return workflow.local_exec


def is_conda_run(workflow: "Workflow") -> bool:
    return DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method


def has_job_environments(workflow: "Workflow") -> bool:
    """Return whether jobs run under conda, in containers or with environment modules."""
    return bool(workflow.deployment_settings.deployment_method)


def is_remote_job(workflow: "Workflow") -> bool:
    """Return whether this process runs inside a job that a cluster executor submitted."""
    return workflow.remote_exec


def limit_local_cores(workflow: "Workflow", max_core_count: int) -> None:
    """Cap --cores at `max_core_count`, except on a cluster."""
    if not workflow.nodes and (workflow.resource_settings.cores or 0) > max_core_count:
        workflow.register_resource("_cores", max_core_count)


def has_resource_limit(workflow: "Workflow", name: str) -> bool:
    return name in workflow.global_resources


def set_resource_limit(workflow: "Workflow", name: str, limit: int) -> None:
    workflow.register_resource(name, limit)


def limit_gpu_slots(workflow: "Workflow") -> None:
    """Make the scheduler count the `gpu` limit in slots. `register_resource` would not make it count a new resource."""
    for limits in (workflow.scheduler.global_resources, workflow.scheduler.resources):
        limits["gpu_slots"] = SLOTS_PER_GPU * workflow.global_resources["gpu"].value


def list_scheduled_jobs(workflow: "Workflow", hooks: "WorkflowHooks") -> list[JobDescription]:
    return [describe_job(job) for job in workflow.dag.needrun_jobs() if is_study_job(job, hooks)]


def is_study_job(job: Any, hooks: "WorkflowHooks") -> bool:
    """Return False for the rules of a workflow that includes forxa's, and for those of another study in it."""
    is_own_rule = Path(str(job.rule.snakefile)).parent == hooks.rule_directory
    return is_own_rule and bool(job.output) and all(Path(path).is_relative_to(hooks.root) for path in job.output)


def describe_job(job: Any) -> JobDescription:
    named_inputs = {name: [value] if isinstance(value, str) else value for name, value in job.input.items()}
    return JobDescription(
        inputs=[Path(path) for path in job.input],
        named_inputs={name: [Path(path) for path in paths] for name, paths in named_inputs.items()},
        outputs=[Path(path) for path in job.output],
        params=list(job.non_derived_params),
        wildcards=dict(job.wildcards_dict),
    )


def read_snakemake_hashes(job: Any) -> dict[Path, str]:
    """Return the SHA-256 of those inputs that Snakemake hashed when it last ran `job`."""
    checksums = {path: job.dag.workflow.persistence.input_checksums(job, path) for path in job.input}
    return {
        Path(path): checksum.removeprefix("sha256:")
        for path, values in checksums.items()
        for checksum in values
        if checksum and checksum.startswith("sha256:")
    }


def expand_groups(jobs: Iterable[Any]) -> list[Any]:
    return [member for job in jobs for member in (job.jobs if job.is_group() else [job])]


class RecordedReason(Reason):
    """Why a job runs, with `changes` in place of the triggers that Snakemake derives from dates and metadata."""

    def __init__(self, changes: list[str], has_record: bool) -> None:
        super().__init__()
        self.changes, self.has_record = changes, has_record

    def __bool__(self) -> bool:
        # Snakemake sets its triggers and then tests the reason, so this is the one point at which to discard them.
        self.code_changed = self.software_stack_changed = False
        if self.has_record:
            self.updated_input.clear()
            self.params_changed = NO_PARAMS_CHANGE
            self.input_changed = self.no_metadata = self.outdated_metadata = False
        return super().__bool__() or (bool(self.changes) and not self.finished)

    def __str__(self) -> str:
        return "; ".join(filter(None, [super().__str__(), *(f"Stale: {change}" for change in self.changes)]))

    def get_names(self) -> Iterator[str]:
        yield from super().get_names()
        if self.changes:
            yield "recorded inputs or settings differ from the study's"


def wrap_method(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace a method by `wrapper(self, original, *arguments)`."""
    setattr(owner, name, partialmethod(wrapper, getattr(owner, name)))


def install_hooks(workflow: "Workflow", hooks: "WorkflowHooks") -> None:
    """Call `hooks` from inside Snakemake.

    Snakemake has no public way to replace its date comparison, and it does not run the hooks of a module.
    """

    def is_main_execution() -> bool:
        return workflow.is_main_process and workflow.executor_plugin is not None

    def is_real_execution() -> bool:
        return is_main_execution() and not (workflow.dryrun or workflow.touch)

    def execute_workflow(self: Any, original: Any, *arguments: Any, **options: Any) -> None:
        original(self, *arguments, **options)  # raises if a job fails; `onsuccess` would not run without a job
        if is_real_execution():
            hooks.finish_execution({Path(path) for job in workflow.dag.jobs for path in job.output})

    async def initialize_dag(dag: Any, original: Any, *arguments: Any, **options: Any) -> None:
        if is_main_execution():
            hooks.check_inputs()
        await original(dag, *arguments, **options)

    async def update_needrun(dag: Any, original: Any, *arguments: Any, **options: Any) -> None:
        if not workflow.is_main_process:  # a submitted job is forced
            return await original(dag, *arguments, **options)
        jobs = [job for level in dag.toposorted() for job in level if is_study_job(job, hooks)]
        new_jobs = {job: describe_job(job) for job in jobs if not isinstance(dag.reason(job), RecordedReason)}
        unrecorded_jobs = {job for job, description in new_jobs.items() if not hooks.records.has_record(description)}
        for job, description in new_jobs.items():
            snakemake_hashes = read_snakemake_hashes(job) if job in unrecorded_jobs else {}
            changes = hooks.staleness.list_changes(description, snakemake_hashes)
            dag._reason[job] = RecordedReason(changes, has_record=job not in unrecorded_jobs)
        await original(dag, *arguments, **options)
        for job, description in new_jobs.items():  # in topological order, since a record cites those of its inputs
            if job in unrecorded_jobs and is_real_execution() and not dag.needrun(job):
                hooks.records.write_record(description)

    def schedule_jobs(scheduler: Any, original: Any) -> bool:
        if not is_real_execution():
            return original(scheduler)
        hooks.start_execution()
        with hooks.serve_jobs():
            is_successful = original(scheduler)
        if workflow.execution_settings.keep_incomplete:
            for job in expand_groups(scheduler.failed):  # Snakemake would treat what they left as complete
                workflow.persistence.started(job)
        return is_successful

    def get_scheduler_resources(job: Any, original: Any) -> dict[str, Any]:
        """Replace GPUs by slots, also in the jobs of a workflow that includes forxa's."""
        if not workflow.scheduler or "gpu_slots" not in workflow.scheduler.global_resources:
            return original(job)
        slot_count = min(get_gpu_slot_count(job.resources), workflow.scheduler.global_resources["gpu_slots"])
        return original(job) | {"gpu": 0, "gpu_slots": slot_count}

    timer_deadlines: dict[float, float] = {}  # by delay

    def schedule_reevaluation(scheduler: Any, original: Any, delay: float) -> None:
        """Keep one timer. Each job would otherwise add one that restarts itself every second until the run ends."""
        if time.monotonic() >= timer_deadlines.get(delay, 0):
            timer_deadlines[delay] = time.monotonic() + delay
            original(scheduler, delay)

    def handle_sigterm(scheduler: Any, original: Any, *arguments: Any) -> None:
        """The original takes the scheduler's lock, and so deadlocks if the signal interrupts code that holds it."""
        threading.Thread(target=original, args=(scheduler, *arguments), daemon=True).start()

    def is_up_to_date(job: Any) -> bool:
        """Return whether `job` was scheduled only because its inputs were rebuilt, and their content is unchanged."""
        if job.is_group() or not is_study_job(job, hooks) or workflow.dag.reason(job).forced:
            return False
        return hooks.staleness.is_up_to_date(describe_job(job))

    def submit_jobs(scheduler: Any, original: Any, jobs: list[Any], **options: Any) -> None:
        if is_real_execution():
            for job in (skipped_jobs := list(filter(is_up_to_date, jobs))):
                logger.info(f"Keeping {job.output[0]}: its rebuilt inputs have the same content.")
                scheduler._proceed(job)
            jobs = [job for job in jobs if job not in skipped_jobs]
            hooks.prepare_submission([describe_job(job) for job in expand_groups(jobs) if is_study_job(job, hooks)])
        original(scheduler, jobs, **options)

    async def prepare_job(job: Any, original: Any) -> None:
        await original(job)  # removes the old outputs
        if is_study_job(job, hooks):
            hooks.records.write_record(describe_job(job))

    def handle_job_exit(executor: Any, original: Any, job_info: Any, future: Any) -> None:
        """Report Ctrl-C as an interruption, and not as an error in the rule."""
        if any(message in str(future.exception()) for message in INTERRUPTED_COMMAND_MESSAGES):
            executor.report_job_error(job_info)
        else:
            original(executor, job_info, future)

    wrap_method(type(workflow), "execute", execute_workflow)
    wrap_method(DAG, "init", initialize_dag)
    wrap_method(DAG, "update_needrun", update_needrun)
    wrap_method(JobScheduler, "schedule", schedule_jobs)
    wrap_method(JobScheduler, "run", submit_jobs)
    wrap_method(JobScheduler, "_schedule_reevalutation", schedule_reevaluation)  # Snakemake's spelling
    wrap_method(JobScheduler, "exit_gracefully", handle_sigterm)
    wrap_method(AbstractJob, "_get_scheduler_resources", get_scheduler_resources)
    wrap_method(Job, "prepare", prepare_job)
    wrap_method(Executor, "_callback", handle_job_exit)
