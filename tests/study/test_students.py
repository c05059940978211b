import pytest

from forxa.errors import ForxaError
from forxa.study.data_validation import DataValidator
from forxa.study.overlays import merge_overlays
from forxa.study.split_usage import list_evaluation_paths
from forxa.study.study import Study

OVERLAY = {
    "study": {"models": ["student"], "baseline": None, "tasks": ["ctg_upos", "ctag_ner", "joint"], "seeds": [4, 5]},
    "corpus": {"shards": 2},
    "models": {"student": {"distill": "base-2ph", "size": "small", "max_words": 99}},
    "tasks": {"joint": {"dataset": "treegal", "kind": "joint"}},
}


def make_study(overlay=None):
    return Study(merge_overlays([OVERLAY, overlay or {}]))


def test_student_runs_joint_and_entity_tasks_and_its_teacher_is_trained():
    selection = make_study().selection
    assert selection.list_runs() == [("student", "ctag_ner"), ("student", "joint")]
    assert selection.list_pretrained_models() == ["base", "base-2ph"]


def test_entity_teacher_borrows_the_segmenter_of_its_joint_tagger():
    paths = make_study().paths
    assert paths.list_segmenter_directories("base", "ctag_ner") == ["results/taggers/base/joint/seed4"]
    assert paths.list_segmenter_directories("base", "joint") == []
    assert paths.list_annotation_paths("student", "joint") == [
        f"results/annotations/base-2ph/joint/99/shard{number}.conllu.gz" for number in (1, 2)
    ]


def test_annotation_excludes_the_dev_and_test_sets_of_other_rows_too():
    study = make_study({"study": {"models": ["student", "mbert"]}})
    expected = {
        study.paths.get_task_split_path(task, split) for task in OVERLAY["study"]["tasks"] for split in ("dev", "test")
    }
    assert set(list_evaluation_paths(study, "joint")) == expected


def test_student_needs_a_corpus_and_a_teacher_that_exists():
    overlay = {"corpus": {"dump": None}, "models": {"base-2ph": {"encoder": "./absent"}}}
    validator = DataValidator(make_study(overlay), should_read_datasets=False)
    validator.validate_inputs()
    with pytest.raises(ForxaError, match=r"(?s)absent: no such directory.*required, to distill student"):
        validator.raise_problems()


@pytest.mark.parametrize(
    ("overlay", "message"),
    [
        ({"models": {"student": {"distill": "student"}}}, r"models.student.distill: 'student' is not one of"),
        ({"models": {"student": {"size": "tiny"}}}, r"models.student.size: .*'small', 'medium' or 'large'"),
        ({"models": {"student": {"finetune": {"epochs": 1}}}}, "takes only epochs, max_words, size, got finetune"),
        ({"models": {"base": {"epochs": 1}}}, "epochs requires distill"),
        ({"models": {"base": {"init": "student"}}}, r"models.base.init: 'student' is not one of"),
        ({"study": {"tasks": ["ctag_ner"]}}, "must include a joint task"),
        ({"study": {"tasks": ["ctg_upos"]}}, "must include a joint task"),
    ],
)
def test_invalid_student_is_an_error(overlay, message):
    with pytest.raises(ForxaError, match=message):
        make_study(overlay)
