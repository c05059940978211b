"""Decides from content and settings, never from dates, whether a job's outputs are stale."""

from pathlib import Path

from forxa.study.job_records import JobDescription, RecordStore
from forxa.study.model_records import find_model_changes, find_training_run, has_defective_tokenizer
from forxa.study.study import Study


class StalenessChecker:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.records = RecordStore(Path(study.paths.root), Path(study.paths.record_directory))

    def list_changes(self, job: JobDescription, snakemake_hashes: dict[Path, str]) -> list[str]:
        """Return why the outputs of `job` are stale.

        An output with no job record predates records, or was copied in. It is rebuilt if that is cheap. Otherwise it
        is judged by the training record in it and by `snakemake_hashes`, the input hashes in Snakemake's metadata.
        """
        hasher = self.records.hasher
        run = find_training_run(self.study, job)
        changes = list(find_model_changes(self.study, run, job, hasher)) if run else []
        if has_defective_tokenizer(self.study, job):
            changes.append("its tokenizer gives words other subwords than they have in running text")
        if self.records.has_record(job):
            return changes or list(self.records.find_changes(job))
        if job.outputs[0].exists() and self.study.paths.is_evaluation_output(job.outputs[0]):
            return ["it has no record of its inputs"]
        changed_paths = [
            path for path, digest in snakemake_hashes.items() if hasher.hash_path(path) not in (digest, None)
        ]
        return changes + [f"the content of {path} changed" for path in changed_paths]

    def is_up_to_date(self, job: JobDescription) -> bool:
        is_complete = all(map(Path.exists, job.outputs)) and self.records.has_record(job)
        return is_complete and not self.list_changes(job, {})
