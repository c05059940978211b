"""Selection of fine-tuning settings by dev score."""

from pathlib import Path
from typing import Any

from forxa.errors import ForxaError
from forxa.files import read_json
from forxa.settings import FinetuneSettings
from forxa.storage.model_directory import get_selected_step


def get_selected_dev_score(trial: dict[str, Any]) -> float:
    dev_scores = {evaluation["step"]: evaluation["dev_score"] for evaluation in trial["history"]}
    return dev_scores[get_selected_step(trial)]


def read_trial(path: Path) -> dict[str, Any]:
    trial = read_json(path)
    if not (isinstance(trial, dict) and {"settings", "history"} <= trial.keys()):
        raise ForxaError(f"{path}: not the output of forxa finetune --trial")
    return trial


def select_best_settings(trial_paths: list[Path]) -> FinetuneSettings:
    """A tie selects the first trial."""
    settings = max(map(read_trial, trial_paths), key=get_selected_dev_score)["settings"]
    return FinetuneSettings.from_dict(
        {name: value for name, value in settings.items() if name in FinetuneSettings.model_fields}
    )
