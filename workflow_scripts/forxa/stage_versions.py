"""Snakemake params that invalidate a stage's outputs when its code changes. Snakemake does not track imports."""

import ast
import hashlib
from functools import cache
from pathlib import Path

SOURCE_ROOT = Path(__file__).parents[1]
LOGGING_MODULE = "forxa.progress"  # affects no result

# Increment a command's version whenever the same inputs and settings would give another result, beyond rounding.
VERSIONS = {
    "prepare": 1,
    "hold-out": 1,
    "generate": 2,
    "extract": 2,
    "import-text": 1,
    "filter": 1,
    "split": 1,
    "vocab": 2,
    "tokenize": 1,
    "import-encoder": 1,
    "trim": 1,
    "pretrain": 1,
    "finetune": 1,
    "tag": 1,
    "annotate": 1,
    "distill": 2,
}
# The same for `finetune`, where the results of only one kind of task change.
KIND_VERSIONS = {"joint": 2}


def get_version_params(command: str) -> dict[str, int]:
    """Return the params that invalidate the outputs of `command`; empty while `VERSIONS[command] == 1`.

    For expensive stages and those upstream of one, which must not rerun after a refactoring.
    """
    return {"recipe": VERSIONS[command]} if VERSIONS[command] > 1 else {}


def get_kind_version_params(kind: str) -> dict[str, int]:
    """Return the params that invalidate the taggers of one `kind` of task; empty unless it is in KIND_VERSIONS."""
    return {"kind_recipe": KIND_VERSIONS[kind]} if kind in KIND_VERSIONS else {}


def hash_module_sources(*modules: str) -> str:
    """Hash `modules` and their transitive forxa imports, ignoring comments and formatting. For cheap stages."""
    pending, sources = [f"forxa.{module}" for module in modules], dict[str, str]()
    while pending:
        if (module := pending.pop()) not in (*sources, LOGGING_MODULE):
            sources[module], imports = parse_module(module)
            pending += imports
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]


def get_module_path(module: str) -> Path:
    return SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def parse_module(module: str) -> tuple[str, list[str]]:
    """Return the normalized source of `module`, with its Jinja2 templates, and the forxa modules that it imports."""
    path = get_module_path(module)
    if not path.is_file():
        raise ModuleNotFoundError(f"cannot hash {module}: {path} does not exist", name=module)
    tree = ast.parse(path.read_bytes())
    imported_names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
        elif isinstance(node, ast.ImportFrom):
            imported_names += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            imported_names += [alias.name for alias in node.names]
    template_paths = sorted(path.parent.glob("templates/*")) if "jinja2" in imported_names else []
    source = ast.unparse(tree) + "".join(template.read_text(encoding="utf-8") for template in template_paths)
    return source, [name for name in imported_names if name.startswith("forxa.") and get_module_path(name).is_file()]
