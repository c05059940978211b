from forxa.files import write_json
from forxa.finetune.grid_search import select_best_settings
from forxa.settings import load_defaults


def test_trial_is_ranked_by_dev_score_of_its_selected_weights(tmp_path):
    for name, dev_scores, best_step, averaged_epochs in [("averaged", [99, 80], None, 2), ("best", [90, 70], 1, 0)]:
        history = [{"step": step, "dev_score": score} for step, score in enumerate(dev_scores, 1)]
        settings = load_defaults()["finetune"] | {"averaged_epochs": averaged_epochs}
        write_json(tmp_path / name, {"settings": settings, "history": history, "best_step": best_step, "step": 2})
    assert select_best_settings([tmp_path / "averaged", tmp_path / "best"]).averaged_epochs == 0
