"""The schema of config.yaml. Field names are configuration keys; each section is validated in isolation."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, field_validator, model_validator

from forxa.corpus.filters.settings import FilterSettings
from forxa.files import get_uncompressed_suffix
from forxa.formats.column_names import RECORD_ROLES, WORD_ROLES, ColumnNames
from forxa.settings import (
    DistillSettings,
    FinetuneSettings,
    PretrainSettings,
    RuntimeSettings,
    Settings,
    SignificanceSettings,
    VocabularySettings,
    format_flag_name,
    format_flags,
)
from forxa.sources.urls import get_mirror_path, is_url, split_archive_member
from forxa.study.evaluation_modes import Mode

SPLITS = ("train", "dev", "test")
MODEL_SOURCE_KEYS = ("encoder", "init", "init_from", "distill")
STUDENT_KEYS = set(DistillSettings.model_fields)  # overrides of the section `distill`
DISTILLED_KINDS = ("joint", "ner")
PREDICTION_KEYS = {Mode.GOLD_WORDS: "predictions", Mode.RAW_TEXT: "raw_predictions"}
# Word files with these suffixes are neither plain CoNLL-U nor column text.
CONVERTED_SUFFIXES = (".conllup", ".csv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
ROLES_BY_FORMAT = {"conllu": WORD_ROLES, "columns": WORD_ROLES, "records": RECORD_ROLES, "squad": ()}

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")]  # used as a path component
Fraction = Annotated[float, Field(gt=0, lt=1)]
Sha256 = Annotated[str, StringConstraints(pattern="^[0-9a-fA-F]{64}$")]
Sources = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]
Grid = dict[str, Annotated[list[Any], Field(min_length=1)]]


class StudySelection(Settings):
    models: list[Name] = Field(min_length=1)
    baseline: Name | None
    tasks: list[Name]
    datasets: list[Name]  # a task and a table of the same name are generated for each
    leave_out: dict[Name, list[Name]]
    seeds: list[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    tables: list[Name]
    figures: list[Name]
    compare_with_paper: bool
    data: str

    @field_validator("models", "tasks", "datasets", "seeds", "tables", "figures")
    @classmethod
    def reject_duplicates(cls, values: list[Any]) -> list[Any]:
        for index, value in enumerate(values):
            if value in values[:index]:
                raise ValueError(f"duplicate entry {value!r}")
        return values


class TextSourceConfig(Settings):
    source: str = Field(min_length=1)
    field: str = "text"  # of JSON lines and Parquet
    max_words: int = Field(0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def expand_string(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str) else value

    def build_import_flags(self) -> list[str]:
        return format_flags(self.model_dump(exclude_defaults=True, exclude={"source"}))


class CorpusConfig(Settings):
    dump: Sources
    texts: list[TextSourceConfig]
    licence: str
    filters: FilterSettings
    deduplicate: bool
    shards: int = Field(gt=0, le=500)
    train_share: Fraction
    vocabulary_size: int = Field(gt=0)

    @field_validator("texts", mode="before")
    @classmethod
    def wrap_single_text(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | dict) else value or []

    @field_validator("texts")
    @classmethod
    def reject_conflicting_texts(cls, texts: list[TextSourceConfig]) -> list[TextSourceConfig]:
        first_entries: dict[str, TextSourceConfig] = {}
        for text in texts:
            if first_entries.setdefault(text.source, text) != text:
                raise ValueError(f"{text.source} is listed twice, with another field or max_words")
        return texts

    def list_sources(self) -> list[str]:
        return [*self.dump, *(text.source for text in self.texts)]


class NamedVocabularyConfig(VocabularySettings):
    folder: str | None = None  # directory of an existing vocabulary, used instead of training one


class ModelConfig(Settings):
    encoder: str | None = None
    init: str | None = None
    vocabulary: Name = "keep"  # "keep" or "trim" that of `init`, "replace" it with the study's, or a named one
    init_from: tuple[Name, Name] | None = None  # (model, task) of the tagger that initializes fine-tuning
    distill: Name | None = None  # the teacher of a student, which learns from the corpus as the teacher labels it
    size: str | None = None
    max_words: int | None = None
    epochs: int | None = None
    pretrain: dict[str, Any] = Field(default_factory=dict)
    finetune: dict[str, Any] = Field(default_factory=dict)
    auxiliary: dict[Name, list[Name]] = Field(default_factory=dict)  # by task, in addition to the task's own
    # Another system's files, by task: one, or one for each seed.
    predictions: dict[Name, Sources] = Field(default_factory=dict)
    raw_predictions: dict[Name, Sources] = Field(default_factory=dict)

    @model_validator(mode="after")
    def reject_training_keys(self) -> Self:
        if self.is_external and (keys := self.model_dump(exclude_defaults=True).keys() - PREDICTION_KEYS.values()):
            raise ValueError(f"a model with prediction files is not trained, so it takes no {min(keys)}")
        return self

    @model_validator(mode="after")
    def reject_several_sources(self) -> Self:
        if len(keys := [key for key in MODEL_SOURCE_KEYS if getattr(self, key)]) > 1:
            raise ValueError(f"{' and '.join(keys)} are mutually exclusive")
        return self

    @model_validator(mode="after")
    def validate_student_keys(self) -> Self:
        keys = self.model_dump(exclude_defaults=True).keys()
        if self.distill and (other_keys := keys - {"distill", *STUDENT_KEYS}):
            raise ValueError(
                f"a model with distill takes only {', '.join(sorted(STUDENT_KEYS))}, got {min(other_keys)}"
            )
        if not self.distill and (student_keys := keys & STUDENT_KEYS):
            raise ValueError(
                f"{min(student_keys)} requires distill; other models take settings under finetune or pretrain"
            )
        return self

    @model_validator(mode="after")
    def require_init_to_trim(self) -> Self:
        if self.vocabulary == "trim" and not self.init:
            raise ValueError("vocabulary: trim requires init, the encoder to trim")
        return self

    @property
    def parent(self) -> str | None:
        """The model whose weights initialize this one."""
        return self.init_from[0] if self.init_from else self.init

    @property
    def is_external(self) -> bool:
        return bool(self.predictions or self.raw_predictions)

    def get_prediction_sources(self, mode: str) -> dict[str, list[str]]:
        return getattr(self, PREDICTION_KEYS[Mode(mode)])

    def list_prediction_sources(self) -> list[str]:
        return [source for mode in Mode for sources in self.get_prediction_sources(mode).values() for source in sources]


class DatasetConfig(Settings):
    title: str
    format: Literal["conllu", "columns", "records", "squad"]
    train: Sources = Field(min_length=1)
    test: Sources = Field(min_length=1)
    dev: Sources = Field(default_factory=list)
    dev_may_be_absent: bool = False  # the server may have no dev file, as for small treebanks
    dev_lines: int | None = Field(default=None, gt=0)
    dev_share: Fraction | None = 0.1
    kind: str | None = None  # of the task that `study.datasets` generates
    licence: str = ""
    optional: str = ""  # why the files may be missing; if set, missing files skip the dataset's tasks
    encoding: str = "utf-8"
    columns: ColumnNames = Field(default_factory=dict)
    keep: dict[str, str] = Field(default_factory=dict)
    drop: list[str] = Field(default_factory=list)
    rename: dict[str, str] = Field(default_factory=dict)
    articles: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def require_dev_set(self) -> Self:
        if not (self.dev or self.dev_lines or self.dev_share):
            raise ValueError("dev is required, unless dev_lines or dev_share splits it from train")
        return self

    @model_validator(mode="after")
    def validate_format_options(self) -> Self:
        roles = ROLES_BY_FORMAT[self.format]
        if unknown_roles := self.columns.keys() - roles:
            raise ValueError(
                f"columns.{min(unknown_roles)}: the roles of the {self.format} format are: {', '.join(roles) or 'none'}"
            )
        if self.columns and self.dev_may_be_absent:
            raise ValueError("columns cannot be combined with dev_may_be_absent, which a UD release sets")
        if (self.keep or self.drop or self.rename) and self.format != "records":
            raise ValueError(f"keep, drop and rename apply only to the records format, got {self.format}")
        return self

    def get_split_sources(self, split: str) -> list[str]:
        return getattr(self, split)

    def list_sources(self) -> list[str]:
        return [source for split in SPLITS for source in self.get_split_sources(split)]

    def should_prepare(self, split: str) -> bool:
        """Return whether `split` needs `forxa prepare` to concatenate, convert or filter its sources."""
        sources = self.get_split_sources(split)
        is_utf8_sentences = self.format in ("conllu", "columns") and self.encoding == "utf-8"
        if not is_utf8_sentences or self.columns or len(sources) != 1:
            return True
        container, member = split_archive_member(sources[0])
        path = member or (get_mirror_path(container) if is_url(container) else container)
        return get_uncompressed_suffix(Path(path)) in CONVERTED_SUFFIXES

    def build_prepare_flags(self) -> list[str]:
        flags = [f"--format={self.format}", f"--encoding={self.encoding}"]
        for name, mapping in (("column", self.columns), ("keep", self.keep), ("rename", self.rename)):
            flags += [f"{format_flag_name(name)}={key}={value}" for key, value in mapping.items()]
        return flags + [f"--drop={text}" for text in self.drop]

    def build_scoring_flags(self) -> list[str]:
        """Return the flags of `forxa score` and `forxa compare`."""
        return [f"--articles={','.join(self.articles)}"] if self.articles else []

    def build_dev_size_flag(self) -> str:
        """Return the size flag of `forxa hold-out`."""
        return f"--lines={self.dev_lines}" if self.dev_lines else f"--share={self.dev_share}"


class TaskConfig(Settings):
    dataset: Name
    kind: str
    finetune: dict[str, Any] = Field(default_factory=dict)
    grid: Grid | None = None
    auxiliary: list[Name] = Field(default_factory=list)  # datasets whose train splits are trained on too
    trained_as: Name | None = None  # the task whose taggers are evaluated on this task's test set


class TableConfig(Settings):
    title: str
    saved_as: Name | None = None
    sentence: str | None = None  # set for a tokenization table
    columns: dict[Name, tuple[Name, str]] = Field(default_factory=dict)  # column -> (task, metric)
    paper: dict[Name, dict[Name, float]] = Field(default_factory=dict)


class ResourceRequest(Settings):
    threads: int = Field(gt=0)
    gpu: int = Field(ge=0, le=1)
    mem_mb: int = Field(gt=0)
    runtime: int = Field(gt=0)


class PretrainResourceRequest(ResourceRequest):
    gpu: int = Field(ge=0, le=64)


class ResourceSettings(Settings):
    light: ResourceRequest
    stream: ResourceRequest
    corpus: ResourceRequest
    import_encoder: ResourceRequest
    pretrain: PretrainResourceRequest
    finetune: ResourceRequest
    predict: ResourceRequest


class ClusterConfig(Settings):
    account: str | None
    partition: str | None
    gpu_partition: str | None
    constraint: str | None
    gpu_constraint: str | None
    gpu_model: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_.]+$")] | None  # as the SLURM plugin requires
    gres: bool
    max_mem_mb: int = Field(gt=0)
    cuda: str


class StudySchema(Settings):
    """The top-level keys. `StudyConfig` adds resolution and cross-reference validation."""

    results: str | None
    mirror: str | None
    contact: str | None
    max_cpu_hours: float = Field(gt=0)
    generate: str | None
    language: Name
    treebank_files: str
    study: StudySelection
    corpus: CorpusConfig
    vocabulary: VocabularySettings
    vocabularies: dict[Name, NamedVocabularyConfig]
    models: dict[Name, ModelConfig]
    pretrain: PretrainSettings
    finetune: FinetuneSettings
    finetune_by_kind: dict[str, dict[str, Any]]
    grid: Grid
    distill: DistillSettings
    datasets: dict[Name, DatasetConfig]
    tasks: dict[Name, TaskConfig]
    checksums: dict[str, Sha256]
    significance: SignificanceSettings
    tables: dict[Name, TableConfig]
    figures: dict[Name, Annotated[list[Name], Field(min_length=1)]]
    machine: RuntimeSettings
    cluster: ClusterConfig
    resources: ResourceSettings
