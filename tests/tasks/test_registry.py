import inspect
import subprocess
import sys

import pytest

from forxa.formats.registry import DATASET_FORMATS
from forxa.tasks.base import TaskModel
from forxa.tasks.registry import TASK_SPECS


@pytest.mark.parametrize("task", TASK_SPECS)
def test_model_class_resolves_and_reads_declared_formats(task):
    spec = TASK_SPECS[task]
    model_class = spec.load_model_class()
    assert issubclass(model_class, TaskModel)
    assert not inspect.isabstract(model_class)
    assert {DATASET_FORMATS[name] for name in spec.formats} == {model_class.dataset_format}


@pytest.mark.slow
def test_importing_registry_does_not_import_torch():
    command = [sys.executable, "-c", "import sys, forxa.tasks.registry; print(*sys.modules)"]
    module_names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "forxa.tasks.registry" in module_names
    assert "torch" not in module_names
