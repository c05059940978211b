"""Updates of model cards with metadata and test scores, which need no training."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.progress import log
from forxa.storage.card_content import Evaluation, get_task, remove_private_locations
from forxa.storage.model_card import CARD_FILENAME, update_model_card
from forxa.storage.model_directory import read_manifest
from forxa.tasks.registry import TASK_SPECS

SEGMENTATION_METRICS = ("sentences", "words")  # only scores from raw text have them


class CardPlan(TypedDict):
    directory: str
    metadata: dict[str, str]  # fields of RunMetadata
    scores: list[tuple[str, str]]  # (title of a test set, output of forxa score)


def read_evaluations(directory: Path, score_files: Iterable[tuple[str, str | Path]]) -> list[Evaluation]:
    """Return the scores of the metrics that the model predicts, once for each test set and kind of input."""
    task, evaluations = get_task(read_manifest(directory)), {}
    for title, path in score_files:
        if not task:
            raise ForxaError(f"{directory} is an encoder, which has no test scores")
        if (scores := read_json(Path(path))) == {}:  # from forxa score --if-possible
            continue
        spec = TASK_SPECS[task]
        names = [*SEGMENTATION_METRICS, *spec.metrics, spec.accuracy_column]
        values = scores if isinstance(scores, dict) else {}
        selected = {
            name: round(values[name], 2) for name in names if name and isinstance(values.get(name), int | float)
        }
        if selected.keys() <= set(SEGMENTATION_METRICS):
            raise ForxaError(f"{path}: expected the output of forxa score for the task {task}")
        is_raw = "words" in selected
        evaluations[title, is_raw] = Evaluation(data=remove_private_locations(title), is_raw=is_raw, scores=selected)
    return list(evaluations.values())


def describe_edited_card(directory: Path) -> str:
    return f"{directory / CARD_FILENAME} has been edited, so it is not updated; delete it to have a new one written"


def update_study_cards(plans: list[CardPlan]) -> dict[str, str]:
    """Return "updated" or "edited" by model directory."""
    statuses = {}
    for plan in plans:
        directory = Path(plan["directory"])
        is_updated = update_model_card(directory, plan["metadata"], read_evaluations(directory, plan["scores"]))
        if not is_updated:
            log.warning(describe_edited_card(directory))
        statuses[plan["directory"]] = "updated" if is_updated else "edited"
    return statuses
