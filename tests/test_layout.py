"""Imports run one way: a folder imports only from itself and from lower rows."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import pytest

import fairweave

SOURCE = Path(fairweave.__file__).parent
LAYOUT = [
    ["errors", "_display"],
    ["_compute"],
    ["_inputs"],
    ["io", "preprocessing", "neighbors", "metrics"],
    ["cluster", "links"],
    ["audit", "baselines"],
    ["report", "datasets"],
    ["workflows", "experiments"],
    ["cli"],
]
ROWS = {folder: row for row, folders in enumerate(LAYOUT) for folder in folders}


def imports_by_module():
    found = {}
    for path in SOURCE.rglob("*.py"):
        name = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        imported = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{name} has a relative import"
                imported |= {f"{node.module}.{alias.name}" for alias in node.names}
                imported.add(node.module)
        found[name] = {other for other in imported if other.startswith("fairweave.")}
    del found["fairweave.__init__"], found["fairweave.__main__"]
    return found


def test_every_folder_has_a_row():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} <= set(ROWS)


def test_folders_import_only_from_lower_rows():
    for module, imported in imports_by_module().items():
        folder = module.split(".")[1]
        for other in {name.split(".")[1] for name in imported} - {folder}:
            assert other not in fairweave.__all__, f"{module} imports from the top"
            assert other == "__version__" or ROWS[other] < ROWS[folder], f"{module} -> {other}"


def test_folders_import_no_private_module_of_another():
    for module, imported in imports_by_module().items():
        for name in imported:
            _, folder, *rest = name.split(".")
            if folder != module.split(".")[1]:
                assert not any(part.startswith("_") for part in rest), f"{module} -> {name}"


def test_only_users_methods_and_saved_models_are_imported_by_name():
    users = {path for path in SOURCE.rglob("*.py") if "import_module" in path.read_text("utf-8")}
    users.remove(SOURCE / "cli" / "_sklearn_import.py")  # It names other libraries alone.
    users.remove(SOURCE / "cli" / "_app.py")  # It loads only the command that was typed.
    assert {path.parent.name for path in users} <= {"models", "experiments"}


def test_no_module_imports_itself_in_a_circle():
    imports = imports_by_module()
    assert set(TopologicalSorter(imports).static_order()) >= set(imports)


def test_public_names_resolve():
    for name in fairweave.__all__:
        assert getattr(fairweave, name).__name__ == name


@pytest.mark.parametrize("stub", sorted(SOURCE.glob("*/**/*.pyi")), ids=lambda p: p.parent.name)
def test_lazy_names_resolve(stub):
    package = import_module(".".join(stub.parent.relative_to(SOURCE.parent).parts))
    assert all(hasattr(package, name) for name in package.__all__)
