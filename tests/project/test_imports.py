"""Imports run one way. Those inside functions count too."""

import ast
import graphlib

from support.toolchains import ROOT

# From the bottom. A module may import those of its own layer, and of earlier ones.
LAYERS = [
    "_errors",
    "_dense",
    "_templates",
    "_generator",
    "_backends",
    "_runtime",
    "runtime",
    "_generated",
    "_ops",
    "_arrays",
    "_linalg",
    "_fuse",
    "_accelerate",
    "lapack",
    "manymat",
    "_bench",
    "_commands",
    "_tune",
    "_cli",
    "__main__",
]
FOLDERS = {
    "src/manymat": "manymat",
    "generator": "manymat._generator",
    "generated": "manymat._generated",
}
MODULES = {
    ".".join([package, *path.relative_to(ROOT / folder).with_suffix("").parts]).removesuffix(
        ".__init__"
    ): path
    for folder, package in FOLDERS.items()
    for path in (ROOT / folder).rglob("*.py")
}


def imported_by(module):
    path = MODULES[module]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            base = f"{module}.x" if path.stem == "__init__" else module
            parents = [base.rsplit(".", node.level)[0]] if node.level else []
            source = ".".join(filter(None, [*parents, node.module]))
            for alias in node.names:
                if (inner := f"{source}.{alias.name}") in MODULES:
                    yield inner
                elif source in MODULES and alias.name not in LAYERS:
                    yield source


def layer(module):
    name = [*module.split("."), "manymat"][1]
    return LAYERS.index("_commands" if name == "_tune" else name)


def test_no_import_goes_up():
    pairs = [(module, other) for module in MODULES for other in imported_by(module)]
    assert len(pairs) > 300
    assert [pair for pair in pairs if layer(pair[0]) < layer(pair[1])] == []


def test_no_circle():
    graph = {module: set(imported_by(module)) for module in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)
