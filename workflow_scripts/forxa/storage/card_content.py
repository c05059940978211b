"""The metadata and the Markdown of a model card, in the Hugging Face Hub's format."""

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

from forxa import __version__
from forxa.formats.markdown import escape_markdown, format_markdown_table
from forxa.sources.languages import find_language_name
from forxa.storage.card_examples import format_usage_example
from forxa.storage.licences import build_licence_metadata
from forxa.storage.model_directory import EncoderMetadata, get_selected_step, is_distilled, is_export

MAX_HISTORY_ROWS = 20
TASK_TITLES = {  # by the task's name up to its first hyphen
    "upos": "part-of-speech tagger",
    "xpos": "fine-grained part-of-speech tagger",
    "ner": "named-entity recognizer",
    "parse": "dependency parser",
    "classify": "text classifier",
    "qa": "question-answering model",
}
JOINT_COMPONENTS = {"upos": "tagger", "lemma": "lemmatizer", "deprel": "dependency parser"}  # by column
HUB_TASK_TYPES = {"classify": "text-classification", "qa": "question-answering"}
ACRONYM_METRICS = ("upos", "xpos", "uas", "las")
LOCAL_DIRECTORY = re.compile(r"(?<![^\s(\"'])(?:\\?~\w*|\.\.?)?/(?:[^\s/,;()]+/)*(?=[^\s/,;()])")
URL_SECRETS = re.compile(r"(https?://)(?:[^\s/@]+@)?([^\s?]+)(?:\?[^\s,;)]*)?")


class Evaluation(TypedDict):
    data: str  # the title of the test set
    is_raw: bool  # whether the model segmented the text itself
    scores: dict[str, float]  # by metric, in percent


@dataclass(frozen=True, kw_only=True)
class CardFields:
    """What a card says beyond the manifest."""

    language: str | None = None  # an ISO 639 code
    base_model: str | None = None  # a Hub name
    pipeline_tag: str | None = None
    data: str = ""
    data_files: list[str] = field(default_factory=list)
    licence: str = ""
    evaluations: list[Evaluation] = field(default_factory=list)


def remove_private_locations(text: str) -> str:
    """Reduce each local path to its last component, and remove the credentials and the query of each URL."""
    return URL_SECRETS.sub(r"\1\2", LOCAL_DIRECTORY.sub("", text))


def get_task(manifest: dict[str, Any]) -> str | None:
    return manifest.get("tagger", {}).get("task")


def get_training_run(manifest: dict[str, Any]) -> dict[str, Any]:
    return manifest.get("training") or manifest.get("pretraining") or {}


def describe_task(tagger_config: dict[str, Any]) -> str:
    """A joint model predicts only the columns that its treebank has."""
    if (task := tagger_config["task"]) != "joint":
        return TASK_TITLES.get(task.partition("-")[0], f"{task} model")
    names = [name for column, name in JOINT_COMPONENTS.items() if column in tagger_config["labels"]] or ["tagger"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def format_title(manifest: dict[str, Any], fields: CardFields) -> str:
    task = get_task(manifest)
    parts = [
        is_distilled(manifest) and "distilled",
        fields.language and find_language_name(fields.language),
        describe_task(manifest["tagger"]) if task else "text encoder",
        task and fields.data and f"({fields.data})",
    ]
    title = " ".join(part for part in parts if part)
    return title[0].upper() + title[1:]


def build_hub_metadata(manifest: dict[str, Any], fields: CardFields, title: str) -> dict[str, Any]:
    task_type = HUB_TASK_TYPES.get(get_task(manifest) or "", "token-classification")
    results = [build_hub_result(evaluation, task_type) for evaluation in fields.evaluations]
    metadata = {
        "language": fields.language,
        **build_licence_metadata(fields.licence),
        "base_model": fields.base_model,
        "library_name": "transformers" if fields.pipeline_tag else "forxa",
        "pipeline_tag": fields.pipeline_tag,
        "tags": ["forxa"],
        "model-index": results and [{"name": title, "results": results}],
    }
    return {name: value for name, value in metadata.items() if value}


def build_hub_result(evaluation: Evaluation, task_type: str) -> dict[str, Any]:
    identifier = re.sub(r"[^a-z0-9]+", "-", evaluation["data"].lower()).strip("-") or "custom"
    dataset = {"name": evaluation["data"], "type": identifier, "split": "test"}
    return {
        "task": {"type": task_type},
        "dataset": dataset | ({"config": "raw-text"} if evaluation["is_raw"] else {}),
        "metrics": [
            {"type": metric, "name": format_metric_name(metric), "value": score}
            for metric, score in evaluation["scores"].items()
        ],
    }


def format_metric_name(metric: str) -> str:
    return metric.upper() if metric in ACRONYM_METRICS else metric.replace("_", " ").capitalize().replace("f1", "F1")


def format_card_body(manifest: dict[str, Any], fields: CardFields, title: str) -> str:
    run = get_training_run(manifest)
    sections = [
        f"# {escape_markdown(title)}",
        "\n".join(f"- {name}: {escape_markdown(value)}" for name, value in summarize_model(manifest, fields).items()),
        "## Usage",
        format_usage_example(manifest),
    ]
    if fields.evaluations:
        sections += ["## Test scores", "These weights' scores, in percent.", *map(format_scores, fields.evaluations)]
    if run.get("history"):
        sections += ["## Measured in training", *format_history(run)]
    if run:
        settings = [{"setting": name, "value": value} for name, value in run["settings"].items()]
        sections += ["## Settings", format_markdown_table(settings)]
    return "\n\n".join(sections)


def summarize_model(manifest: dict[str, Any], fields: CardFields) -> dict[str, str]:
    encoder, run = manifest["encoder"], get_training_run(manifest)
    summary = {
        "Shape": f"{encoder['layers']} x {encoder['width']} (layers x width)",
        "Starts from": describe_origin(manifest, fields.base_model),
        "Data": "; ".join(filter(None, [fields.data, *fields.data_files])),
        "Model-labelled text": is_distilled(manifest) and describe_distillation(run["distillation"]),
        "Licence of the data": run and (fields.licence or "not stated"),
        "Read as unknown": run.get("unknown_share") and f"{run['unknown_share']:.2%} of the training subwords",
        "Truncated": "truncated" in run and describe_truncations(run["truncated"], manifest),
        "Unanswerable": "unanswerable" in run and f"{run['unanswerable']:,} training questions; an answer may be empty",
        "Segmenter": "segmenter" in run and "splits running text into sentences, tokens and words",
        "Vocabulary": "trimmed" in manifest
        and "trimmed from {original_size:,} to {size:,} subwords".format(**manifest["trimmed"]),
        "Format": is_export(manifest) and "ONNX graphs, which run without torch",
        "Trained on": run and f"{run['hardware']}, for {run['elapsed'] / 60:,.1f} minutes",
        "Card written by": f"forxa {__version__}",
    }
    return {name: str(value) for name, value in summary.items() if value}


def describe_origin(manifest: dict[str, Any], base_model: str | None) -> str:
    run = get_training_run(manifest)
    name = run.get("encoder") or run.get("init") or get_base_name(manifest.get("imported", {}).get("source", ""))
    if is_distilled(manifest) or not (name or base_model):
        return "random weights"
    if base_model and not (name and get_base_name(base_model) != name.partition("@")[0]):
        return f"{base_model}, whose licence applies too"
    origin = f", which derives from {base_model}; their licences apply" if base_model else ", whose licence applies"
    return f"the local model {name}{origin} too"


def get_base_name(source: str) -> str:
    return source.rstrip("/").rpartition("/")[2]


def describe_distillation(record: dict[str, Any]) -> str:
    return (
        f"this {record['size']} student also learnt from {record['annotated_words']:,} words that another model, "
        f"{get_base_name(record['teacher'])}, labelled. The licences of that teacher and of the text apply too"
    )


def describe_truncations(counts: dict[str, list[int]], manifest: dict[str, Any]) -> str:
    """`counts` is [truncated count, record count] by split."""
    splits = ", ".join(f"{count:,} of {total:,} {split} texts" for split, (count, total) in counts.items())
    max_length = EncoderMetadata.from_manifest(manifest).clip_length(manifest["tagger"]["length"])
    return f"{splits} are longer than {max_length} tokens"


def format_scores(evaluation: Evaluation) -> str:
    cells = {format_metric_name(metric): f"{score:.2f}" for metric, score in evaluation["scores"].items()}
    return format_markdown_table([{"Test set": evaluation["data"] + ", from raw text" * evaluation["is_raw"]} | cells])


def format_history(run: dict[str, Any]) -> list[str]:
    stride = len(run["history"]) // MAX_HISTORY_ROWS + 1
    selected_step = get_selected_step(run)
    shown_steps = {selected_step, *(row["step"] for row in run["history"][::-stride])}
    evaluations = [row for row in run["history"] if row["step"] in shown_steps]
    rows = [{name: round(value, 2) for name, value in row.items() if name != "seconds"} for row in evaluations]
    return [
        format_markdown_table(rows),
        f"The row of step {selected_step} is for these weights. These are not test scores.",
    ]
