"""Types of the JSON that the workflow passes to `forxa table` and `forxa report`. Paths are strings."""

from typing import NotRequired, TypedDict


class CellPlan(TypedDict):
    """The inputs of one table cell: one model on one task."""

    task: str
    metric: str  # key in the JSON of `forxa score` and `forxa compare`
    scores: list[str]  # outputs of `forxa score`, one per seed
    predictions: list[str]  # the files that those score
    taggers: list[str]  # fine-tuned model directories, one per seed; empty for another system's predictions
    test: str  # the test set
    comparison: str | None  # output of `forxa compare`; None if the model is not tested against the baseline


class TablePlan(TypedDict):
    title: str
    data: str  # description of the study's data
    datasets: list[str]  # titles of the test sets
    seeds: list[int]
    baseline: str | None
    columns: list[str]
    raw_columns: NotRequired[list[str]]  # those of `columns` that are scored from raw text
    rows: dict[str, dict[str, CellPlan]]  # by model, then column; a run that is not selected has no cell
    teachers: NotRequired[dict[str, str]]  # by distilled model
    overlaps: list[str]  # outputs of `forxa overlap`, in the order of `datasets`
    ceilings: list[str]  # statistics from `forxa trees`, one per task with a tree encoding
    notes: list[str]  # sentences without a final period


class TaskFiles(TypedDict):
    title: str  # of the data set
    train: str
    test: str
    articles: list[str]  # as in `forxa score --articles`
    predictions: dict[str, str]  # by model


class CorpusSource(TypedDict):
    name: str
    statistics: str  # from `forxa extract` or `forxa import-text`


class ReportPlan(TypedDict):
    language: str
    data: str  # description of the study's data
    baseline: str | None
    seed: int  # of the predictions in `tasks`
    settings: str  # YAML
    tables: list[str]  # .tsv files, each with a sibling .md file
    score_tables: dict[str, TablePlan]  # by path, for those of `tables` that hold scores
    versus_paper: list[str]  # outputs of `forxa versus-paper`
    figures: list[str]  # .png files
    sources: NotRequired[list[CorpusSource]]  # in the order of the inputs of `forxa filter`
    filter_statistics: NotRequired[str | None]  # from `forxa filter`
    statistics: dict[str, str]  # corpus statistics files, by title
    downloads: list[str]  # provenance records from `forxa download`
    encoders: list[str]  # directories of the encoders that the study pre-trains
    pretrained_ancestors: dict[str, list[str]]  # by model: the pre-training runs that it depends on, including its own
    tokenizers: dict[str, str]  # vocabulary directory, by model
    taggers: dict[str, list[str]]  # fine-tuned model directories, by model
    trials: dict[str, list[str]]  # grid search results, by model
    tasks: dict[str, TaskFiles]
