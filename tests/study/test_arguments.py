import shutil
from pathlib import Path

import pytest

from forxa.errors import ForxaError
from forxa.study.arguments import split_overlay_arguments
from forxa.study.packaged import WORKFLOW
from support import write_file

DEMO = str(WORKFLOW / "experiments/demo.yaml")


@pytest.fixture(autouse=True)
def study_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_file(Path("study.yaml"), "language: eu")
    write_file(Path("more.json"), '{"finetune": {"epochs": 2}}')
    write_file(Path("seed1.json"), '{"accuracy": 90}')


@pytest.mark.parametrize(
    ("arguments", "overlays", "other_arguments"),
    [
        ("-n data", "study.yaml", "-n data"),
        ("--configfile more.yaml", "study.yaml more.yaml", ""),
        ("--configfiles a.yaml b.YML -n", "study.yaml a.yaml b.YML", "-n"),
        ("--configfile=more.yaml data", "study.yaml more.yaml", "data"),
        ("--configf a.yaml --configfil b.yaml --config x=1", "study.yaml a.yaml b.yaml", "--config x=1"),
        (
            "-R score --configfile a.yaml more.json data seed1.json",
            "study.yaml a.yaml more.json",
            "data seed1.json -R score",
        ),
        ("--configfile a.yaml -c1 -- data", "study.yaml a.yaml", "-c1 -- data"),
        ("--configfile a.yaml ./study.yaml", "a.yaml study.yaml", ""),
        ("--configfile other/study.yaml", "other/study.yaml", ""),
        ("--configfile experiments/mine.yaml", "study.yaml experiments/mine.yaml", ""),
        ("--configfile experiments/demo.yaml", DEMO, ""),
        ("--configfile=experiments/demo.yaml --configfile a.yaml", f"{DEMO} a.yaml", ""),
    ],
)
def test_overlays_change_the_study_in_the_working_directory(arguments, overlays, other_arguments):
    overlay_paths, actual_arguments = split_overlay_arguments(arguments.split())
    assert (" ".join(map(str, overlay_paths)), " ".join(actual_arguments)) == (overlays, other_arguments)


def test_copy_of_an_experiment_runs_alone_unless_it_is_edited():
    Path("experiments").mkdir()
    copy_path = Path(shutil.copy(DEMO, "experiments"))
    assert split_overlay_arguments(["--configfile", str(copy_path)]) == ([copy_path], [])
    write_file(copy_path, "finetune: {epochs: 2}")
    with pytest.raises(ForxaError, match=r"--configfile study\.yaml experiments/demo\.yaml"):
        split_overlay_arguments(["--configfile", str(copy_path)])
