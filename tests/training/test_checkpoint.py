import pytest
import torch
from safetensors.torch import save_file

from forxa.errors import ForxaError
from forxa.settings import FinetuneSettings, PretrainSettings, load_defaults
from forxa.training.checkpoint import CheckpointManager
from support import write_file


def test_load_raises_if_every_checkpoint_is_corrupt(tmp_path):
    checkpoints = CheckpointManager(tmp_path / "output", {}, {})
    checkpoints.save({"weights": {"a": torch.ones(2)}}, {})
    write_file(checkpoints.path, "")
    with pytest.raises(ForxaError, match="every checkpoint is corrupt"):
        checkpoints.load()


def test_checkpoint_names_of_default_settings_are_stable(tmp_path):
    names = [
        CheckpointManager(tmp_path, {}, schema(**load_defaults()[section]).dump_non_defaults()).path.stem
        for section, schema in (("pretrain", PretrainSettings), ("finetune", FinetuneSettings))
    ]
    assert names == ["13bea05c9fe1576f7659", "c3ec4bcf56d5bf4764ab"]


def test_format_1_checkpoint_without_checksum_loads(tmp_path):
    checkpoints = CheckpointManager(tmp_path / "output", {}, {})
    checkpoints.path.parent.mkdir()
    save_file({"weights/a": torch.ones(1)}, checkpoints.path, {"forxa_format": "1", "record": '{"step": 3}'})
    assert checkpoints.load() == ({"weights": {"a": 1}}, {"step": 3})
