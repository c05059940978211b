import pytest

from forxa.formats.registry import DATASET_FORMATS
from forxa.tasks.registry import TASK_SPECS
from support import make_conllu, run_expecting_error, write_file


def make_dataset(task, labels):
    """Return a file with a different word or text for each of `labels`."""
    if task == "classify":
        return "text\tlabel\n" + "".join(f"text {index}\t{label}\n" for index, label in enumerate(labels))
    if task in ("upos", "xpos", "ner"):
        return "".join(f"w{index}\tB-{label}\n\n" for index, label in enumerate(labels))
    return "".join(make_conllu((f"w{index}", "X", 0, f"r{label}")) for index, label in enumerate(labels))


def find_problems(task, path, is_training=True):
    spec = TASK_SPECS[task]
    return list(spec.find_problems(DATASET_FORMATS[spec.formats[0]].read(path), is_training))


@pytest.mark.parametrize("task", sorted(TASK_SPECS.keys() - {"qa"}))
@pytest.mark.parametrize("labels", [range(30), [*range(190), *range(10)]], ids=["all distinct", "most distinct"])
def test_label_set_as_large_as_the_data_is_refused(tmp_path, task, labels):
    path = write_file(tmp_path / "train", make_dataset(task, labels))
    [problem] = find_problems(task, path)
    assert f"has {len(set(labels))} distinct labels for {len(labels)} examples" in problem
    assert not find_problems(task, path, is_training=False)
    flags = ["--encoder=unused", f"--task={task}", "--train", path, "--out", tmp_path / "model"]
    assert problem in run_expecting_error("finetune", *flags)


@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("classify", range(20)),
        ("classify", [*range(77)] * 2),
        ("xpos", [*range(60), *range(10)]),
        ("xpos", [*range(500), *[0] * 300]),
    ],
    ids=["tiny", "two-shot", "tiny and fine-grained", "fine-grained"],
)
def test_small_or_fine_grained_label_set_is_accepted(tmp_path, task, labels):
    assert not find_problems(task, write_file(tmp_path / "train", make_dataset(task, labels)))
