"""The import rules of docs/architecture.md.

Every import statement counts, also inside a function or under TYPE_CHECKING, and so do the imports
of what it imports. A package's `__init__.py` counts where a name is taken from it.
"""

import ast
import re
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import phaseline

SOURCE = Path(phaseline.__file__).parent
PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
LAYERS = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", PAGE.partition("\n## ")[0], re.MULTILINE)
FILES = {
    ".".join(parts).removesuffix(".__init__"): path
    for path in SOURCE.rglob("*.py")
    for parts in [path.relative_to(SOURCE).with_suffix("").parts]
    if parts[0] not in ("__init__", "__main__", "examples")
}


def imported_modules(text, package):
    """Those of phaseline that a source text imports, without the prefix `phaseline.`."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{alias.name}" for alias in node.names]
    own = [name.removeprefix("phaseline.") for name in names if name.startswith("phaseline.")]
    homes = {
        name if name in FILES else phaseline._MODULES.get(name, name.rpartition(".")[0])
        for name in own
    }
    return homes - {""}


IMPORTS = {
    module: imported_modules(
        path.read_text(encoding="utf-8"), ".".join(path.parent.relative_to(SOURCE.parent).parts)
    )
    for module, path in FILES.items()
}


def is_inside(module, package):
    return f"{module}.".startswith(f"{package}.")


def import_path(start, goal):
    """A shortest chain of imports from a module inside `start` to one inside `goal`, if any."""
    paths = [[module] for module in IMPORTS if is_inside(module, start)]
    assert paths and any(is_inside(module, goal) for module in IMPORTS)
    seen = set()
    for path in paths:
        if is_inside(path[-1], goal):
            return " -> ".join(path)
        paths += [[*path, module] for module in sorted(IMPORTS[path[-1]] - seen)]
        seen |= IMPORTS[path[-1]]
    return None


def test_the_table_lists_every_layer():
    assert sorted(LAYERS) == sorted({module.partition(".")[0] for module in FILES})


def test_imports_run_one_way():
    rank = {module: LAYERS.index(module.partition(".")[0]) for module in FILES}
    pairs = [(module, other) for module in IMPORTS for other in IMPORTS[module]]
    assert not [(module, other) for module, other in pairs if rank[other] > rank[module]]


def test_there_is_no_import_cycle():
    TopologicalSorter(IMPORTS).prepare()


@pytest.mark.parametrize(
    ("start", "goal"),
    [
        ("analysis.scaling", "scan"),
        ("analysis.scaling", "result.chains"),
        ("analysis", "models"),
        ("analysis", "readers"),
        ("report", "analysis"),
        ("report", "planning"),
    ],
)
def test_a_layer_does_not_reach(start, goal):
    assert import_path(start, goal) is None


def test_an_indirect_import_is_found():
    assert import_path("cli", "stats.bootstrap").count("->") > 1


@pytest.mark.parametrize(
    "text",
    [
        "import phaseline.scan",
        "from phaseline import scan",
        "from phaseline import Run",
        "from ..scan import Run",
        "if TYPE_CHECKING:\n    from phaseline.scan import Run",
    ],
)
def test_each_form_of_import_counts(text):
    assert imported_modules(text, "phaseline.analysis") == {"scan"}
