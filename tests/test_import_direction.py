"""Imports run from the apps to the core's public names, and from the core to the kernels."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def absolute_imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("apps", r"sparse_select_kernels|sparse_select(\.\w+)*\._"),
        ("sparse_select", "sparse_select_apps"),
        ("kernels", r"sparse_select(_apps)?\b"),
    ],
)
def test_a_layer_imports_only_what_it_may(folder, forbidden):
    paths = (ROOT / folder).rglob("*.py")
    imports = [(path.name, name) for path in paths for name in absolute_imports(path)]
    assert imports
    assert [(file, name) for file, name in imports if re.match(forbidden, name)] == []
