"""Paths of a study's outputs. `forxa.study.selection` determines which of them are built."""

from collections.abc import Sequence
from pathlib import Path

from forxa.study.config import StudyConfig
from forxa.study.corpus_paths import CorpusPaths
from forxa.study.evaluation_modes import Mode
from forxa.study.inputs import SUFFIX_BY_FORMAT, InputPaths
from forxa.study.path_aliases import link_without_braces

EVALUATION_OUTPUTS = {
    *("predictions", "scores", "significance", "ceilings", "overlap"),
    *("tables", "versus_paper", "figures", "model_cards.json", "report.html"),
}


class StudyPaths:
    """Each `*_pattern` contains Snakemake wildcards, and is also a `str.format` template."""

    def __init__(self, config: StudyConfig, overlay_paths: Sequence[Path]) -> None:
        self.config = config
        # The default root is named after the last overlay, so that one study never overwrites another's results.
        overlay_names = [Path(path).stem for path in overlay_paths if Path(path).name != "config.yaml"]
        directory = Path(config.results or Path("results", *overlay_names[-1:]))
        self.root = root = link_without_braces(directory, is_output_directory=True)
        self.inputs = InputPaths(config, root)
        self.corpus = CorpusPaths(self.inputs)
        self.encoder_pattern = f"{root}/encoders/{{model}}"
        self.trimmed_pattern = f"{root}/trimmed/{{owner}}"
        self.tagger_pattern = f"{root}/taggers/{{model}}/{{task}}/seed{{seed}}"
        self.annotation_pattern = f"{root}/annotations/{{model}}/{{task}}/{{words}}/shard{{number}}.conllu.gz"
        self.prediction_pattern = f"{root}/predictions/{{model}}/{{task}}/{{mode}}seed{{seed}}.{{suffix}}"
        self.score_pattern = f"{root}/scores/{{model}}/{{task}}/{{mode}}seed{{seed}}.json"
        self.comparison_pattern = f"{root}/significance/{{model}}/{{mode}}{{task}}.json"
        self.ceiling_pattern = f"{root}/ceilings/{{task}}.json"
        self.overlap_pattern = f"{root}/overlap/{{dataset}}.json"
        self.trial_pattern = f"{root}/trials/{{model}}/{{task}}/point{{point}}.json"
        self.cards_path = f"{root}/model_cards.json"
        self.report_path = f"{root}/report.html"
        self.backup_directory = f"{root}/set_aside"
        self.record_directory = f"{root}/records"

    def is_evaluation_output(self, path: Path) -> bool:
        """Return whether `path` is a prediction or derived from the test sets, so that no training depends on it."""
        return path.relative_to(self.root).parts[0] in EVALUATION_OUTPUTS

    def get_task_split_path(self, task: str, split: str) -> str:
        return self.inputs.get_split_path(self.config.tasks[task].dataset, split)

    def list_auxiliary_paths(self, model: str, task: str) -> list[str]:
        return [self.inputs.get_split_path(name, "train") for name in self.config.list_auxiliary_datasets(model, task)]

    def get_vocabulary_directory(self, owner: str | None) -> str:
        """`owner` is a named vocabulary, an imported or trimmed model, or None for the study's own vocabulary."""
        if owner in self.config.vocabularies:
            directory = self.config.vocabularies[owner].folder or f"{self.root}/vocabularies/{owner}"
            return link_without_braces(Path(directory).expanduser())
        if owner and self.config.models[owner].vocabulary == "trim":
            return self.trimmed_pattern.format(owner=owner)
        return self.get_encoder_directory(owner) if owner else f"{self.root}/vocabulary"

    def get_tokenizer_directory(self, model: str) -> str:
        """Return a directory that holds the tokenizer of `model` and does not depend on pre-training."""
        return self.get_vocabulary_directory(self.config.resolve_vocabulary_owner(model))

    def get_token_array_path(self, model: str, split: str) -> str:
        owner = self.config.resolve_vocabulary_owner(model)
        return Path(self.root, "corpus", owner or "", f"{split}.npy").as_posix()

    def get_encoder_directory(self, model: str) -> str:
        return self.encoder_pattern.format(model=model)

    def list_init_directories(self, model: str) -> list[str]:
        """Return the encoder that pre-training continues, if any."""
        model_config = self.config.models[model]
        if model_config.vocabulary == "trim":
            return [self.get_vocabulary_directory(model)]
        return [self.get_encoder_directory(model_config.init)] if model_config.init else []

    def list_local_encoder_files(self, model: str) -> list[str]:
        """Return the files that `model` is imported from; empty if its `encoder` is a Hugging Face name."""
        directory = Path(self.config.models[model].encoder or "").expanduser()
        file_paths = filter(Path.is_file, directory.iterdir() if directory.is_dir() else [])
        return sorted(map(link_without_braces, file_paths), key=lambda path: Path(path).name)

    def get_initial_model_directory(self, model: str, seed: int | str) -> str:
        """Return the directory that fine-tuning loads: the `init_from` tagger, or else the model's encoder."""
        init_from = self.config.models[model].init_from
        return self.get_tagger_directory(*init_from, seed) if init_from else self.get_encoder_directory(model)

    def get_tagger_directory(self, model: str, task: str, seed: int | str) -> str:
        """Return the directory of the tagger that is evaluated on `task`, following `trained_as`."""
        return self.tagger_pattern.format(model=model, task=self.config.get_training_task(task), seed=seed)

    def list_tagger_directories(self, model: str, task: str) -> list[str]:
        return [self.get_tagger_directory(model, task, seed) for seed in self.config.study.seeds]

    def get_teacher_directory(self, teacher: str, task: str) -> str:
        """Annotation costs more than training, so the students of every seed learn from the first seed's teacher."""
        return self.get_tagger_directory(teacher, task, self.config.study.seeds[0])

    def list_segmenter_directories(self, teacher: str, task: str) -> list[str]:
        """Return the tagger whose segmenter a teacher borrows; empty if it has its own."""
        segmenter_task = self.config.find_segmenter_task(task)
        return (
            [self.get_teacher_directory(teacher, segmenter_task)] if segmenter_task and segmenter_task != task else []
        )

    def list_annotation_paths(self, student: str, task: str) -> list[str]:
        """Students with the same teacher and `max_words` share these files."""
        teacher, max_words = (
            self.config.models[student].distill,
            self.config.resolve_distill_settings(student).max_words,
        )
        return [
            self.annotation_pattern.format(model=teacher, task=task, words=max_words, number=index + 1)
            for index in range(self.config.corpus.shards)
        ]

    def list_trial_paths(self, model: str, task: str) -> list[str]:
        point_count = 0 if self.config.models[model].distill else len(self.config.list_grid_points(task))
        return [self.trial_pattern.format(model=model, task=task, point=index) for index in range(point_count)]

    def list_run_seeds(self, model: str, task: str, mode: str) -> list[int]:
        """Return the seeds that have predictions of their own: only the first, for another system's single file."""
        sources = self.config.models[model].get_prediction_sources(mode).get(task)
        return self.config.study.seeds[: len(sources) if sources else None]

    def get_prediction_path(self, model: str, task: str, seed: int | str, mode: str = Mode.GOLD_WORDS) -> str:
        if sources := self.config.models[model].get_prediction_sources(mode).get(task):
            return self.inputs.get_source_path(sources[self.config.study.seeds.index(int(seed)) % len(sources)])
        suffix = SUFFIX_BY_FORMAT[self.config.get_task_dataset(task).format]
        return self.prediction_pattern.format(model=model, task=task, mode=mode, seed=seed, suffix=suffix)

    def list_paired_prediction_paths(self, model: str, task: str, mode: str) -> list[str]:
        """Return the predictions of `model` and of the baseline, interleaved by seed as `forxa compare` expects."""
        systems = (model, str(self.config.study.baseline))
        seeds = max((self.list_run_seeds(system, task, mode) for system in systems), key=len)
        return [self.get_prediction_path(system, task, seed, mode) for seed in seeds for system in systems]

    def list_score_paths(self, model: str, task: str, mode: Mode) -> list[str]:
        seeds = self.list_run_seeds(model, task, mode)
        return [self.score_pattern.format(model=model, task=task, mode=mode, seed=seed) for seed in seeds]
