import tomllib

import yaml
from packaging.requirements import Requirement

from support import REPOSITORY

PYPI_NAME_BY_CONDA_NAME = {"pytorch": "torch", "matplotlib-base": "matplotlib"}


def parse_specifiers(requirements):
    return {requirement.name: requirement.specifier for requirement in map(Requirement, requirements)}


def test_conda_environments_match_pyproject_dependencies():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    expected_specifiers = parse_specifiers(project["dependencies"])
    declared_names = set()
    for path in REPOSITORY.glob("envs/*.yaml"):
        environment = yaml.safe_load(path.read_text())
        assert environment["channels"] == ["conda-forge"]
        requirements = []
        for dependency in environment["dependencies"]:
            requirements += [dependency] if isinstance(dependency, str) else dependency["pip"]
        for conda_name, specifier in parse_specifiers(requirements).items():
            if conda_name not in ("python", "pip"):
                name = PYPI_NAME_BY_CONDA_NAME.get(conda_name, conda_name)
                assert specifier == expected_specifiers[name], name
                declared_names.add(name)
    assert declared_names == {name for name in expected_specifiers if not name.startswith("snakemake")}
