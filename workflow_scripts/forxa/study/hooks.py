"""What the workflow does outside its rules: loading the study, and checking and protecting it as it runs."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.exceptions import WorkflowError

from forxa.errors import ForxaError
from forxa.runtime.cpu import count_usable_cores
from forxa.runtime.fork_client import SERVER_VARIABLE
from forxa.runtime.fork_server import run_fork_server
from forxa.study import snakemake_internals
from forxa.study.backup import back_up_encoder
from forxa.study.cpu_time_limit import check_gpu_support, check_pretraining_time
from forxa.study.data_validation import validate_study
from forxa.study.discarded_progress import list_discarded_progress
from forxa.study.job_records import JobDescription
from forxa.study.model_records import TrainingRun, find_training_run
from forxa.study.overlays import merge_overlays, recover_overlays
from forxa.study.packaged import prepare_import_directory
from forxa.study.report_plan import format_run_summary
from forxa.study.resources import count_local_gpus
from forxa.study.staleness import StalenessChecker
from forxa.study.study import Study

if TYPE_CHECKING:
    from snakemake.workflow import Workflow


@contextmanager
def convert_to_workflow_error() -> Iterator[None]:
    """Re-raise a ForxaError as a WorkflowError, which Snakemake prints without a traceback."""
    try:
        yield
    except ForxaError as error:
        raise WorkflowError(str(error)) from None


def load_study(workflow: "Workflow", overlay: dict[str, Any]) -> Study:
    """Merge `overlay`, which is Snakemake's `config`, into the defaults and validate the result."""
    with convert_to_workflow_error():
        config = merge_overlays(recover_overlays(overlay, snakemake_internals.read_config_layers(workflow)))
    return Study(config, snakemake_internals.list_overlay_paths(workflow))


def configure_job_environment(workflow: "Workflow", study: Study) -> None:
    # Jobs use Snakemake's own interpreter, unless a conda environment precedes it on PATH.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.getenv("PATH", os.defpath)])
    os.environ.pop(SERVER_VARIABLE, None)  # that of an enclosing workflow
    # More threads than usable cores only add contention.
    snakemake_internals.limit_local_cores(workflow, count_usable_cores())
    if shutil.which("sbatch"):  # conda would otherwise solve for the login node, which has no GPU
        os.environ.setdefault("CONDA_OVERRIDE_CUDA", study.config.cluster.cuda)


class WorkflowHooks:
    """Called by Snakemake through `snakemake_internals.install_hooks`, also when forxa is used as a module."""

    def __init__(self, workflow: "Workflow", study: Study, rule_directory: Path) -> None:
        self.workflow, self.study, self.rule_directory = workflow, study, rule_directory
        self.root = Path(study.paths.root)
        self.staleness = StalenessChecker(study)
        self.records = self.staleness.records
        self.has_started = False

    def check_inputs(self) -> None:
        """Before the DAG is built: Snakemake ignores a missing input if what depends on it already exists."""
        self.validate_inputs(should_read_datasets=False)

    def start_execution(self) -> None:
        """Before the first job: validate the data, enforce `max_cpu_hours`, and set the default GPU limit."""
        if self.has_started or snakemake_internals.is_touch_run(self.workflow):
            return
        self.has_started = True
        runs = self.list_training_runs(snakemake_internals.list_scheduled_jobs(self.workflow, self))
        if runs:
            self.validate_inputs(should_read_datasets=True)
        if snakemake_internals.is_local_run(self.workflow):
            with convert_to_workflow_error():
                if runs and not snakemake_internals.is_conda_run(self.workflow):  # those jobs have another torch
                    check_gpu_support(self.study.config)
                check_pretraining_time(self.study.paths, [run.model for run in runs if not run.task])
            if not snakemake_internals.has_resource_limit(self.workflow, "gpu"):
                snakemake_internals.set_resource_limit(self.workflow, "gpu", count_local_gpus(self.study.config))
            snakemake_internals.limit_gpu_slots(self.workflow)
        for message in list_discarded_progress(self.study):
            snakemake_internals.log_warning(message)

    def serve_jobs(self) -> AbstractContextManager[None]:
        """Run a fork server if jobs use this machine and this interpreter. Forking is unsafe on macOS."""
        is_local = snakemake_internals.is_local_run(self.workflow)
        if sys.platform == "linux" and is_local and not snakemake_internals.has_job_environments(self.workflow):
            return run_fork_server("forxa.cli.job_server", prepare_import_directory())
        return nullcontext()

    def prepare_submission(self, jobs: list[JobDescription]) -> None:
        """Validate the data that has been downloaded meanwhile, and back up the encoders that `jobs` will replace."""
        runs = self.list_training_runs(jobs)
        if runs:
            self.validate_inputs(should_read_datasets=True)
        for run in runs:
            if not run.task and (
                backup_path := back_up_encoder(run.output_path, Path(self.study.paths.backup_directory))
            ):
                snakemake_internals.log_warning(
                    f"The encoder {run.model} is stale and will be retrained. It is backed up in {backup_path}"
                )

    def finish_execution(self, output_paths: set[Path]) -> None:
        """Print the main table if the report is among `output_paths`, which are up to date."""
        if Path(self.study.paths.report_path) in output_paths:
            with suppress(FileNotFoundError):  # a deleted table is not rebuilt for a report that is up to date
                sys.stdout.buffer.write(format_run_summary(self.study).encode())
                sys.stdout.flush()

    def list_training_runs(self, jobs: list[JobDescription]) -> list[TrainingRun]:
        return [run for job in jobs if (run := find_training_run(self.study, job))]

    def validate_inputs(self, should_read_datasets: bool) -> None:
        with convert_to_workflow_error():
            validate_study(self.study, should_read_datasets, partial(snakemake_internals.is_rule_output, self.workflow))
