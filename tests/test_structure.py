"""Rules for the whole package that no linter holds."""

import ast
from collections import Counter
from pathlib import Path

import bnnexp
from bnnexp.inference.methods import REFERENCE, approximations

TREES = {path: ast.parse(path.read_bytes()) for path in Path(bnnexp.__file__).parent.rglob("*.py")}
# Documented, whatever their spelling: the methods of named tuples, and `os._exit`.
PUBLIC = {"_asdict", "_exit", "_fields", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in PUBLIC


def test_each_class_and_type_has_a_name_of_its_own():
    statements = [node for tree in TREES.values() for node in tree.body]
    names = [node.name for node in statements if isinstance(node, ast.ClassDef)]
    names += [getattr(node.targets[0], "id", "") for node in statements if isinstance(node, ast.Assign)]
    counts = Counter(name.lstrip("_") for name in names if not name.isupper())
    # Every experiment has its `Config`.
    assert {name for name, count in counts.items() if count > 1 and name[:1].isupper()} == {"Config"}


def test_no_private_name_of_a_dependency_is_used():
    for path, tree in TREES.items():
        nodes = list(ast.walk(tree))
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {
            node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        }
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        imported = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [node.name for node in nodes if isinstance(node, ast.alias)]
        used |= {part for name in imported for part in name.split(".")}
        assert not set(filter(is_private, used - own)), path


def test_outside_a_methods_own_file_no_code_branches_on_its_name():
    """Numerics are left out: their samplers and families are not methods, though some share a name."""
    names = {*approximations(), REFERENCE}
    for path, tree in TREES.items():
        if "numerics" in path.parts or path.parent.name == "methods":
            continue
        tests = [node.test for node in ast.walk(tree) if isinstance(node, ast.If | ast.IfExp | ast.While)]
        tests += [node.pattern for node in ast.walk(tree) if isinstance(node, ast.match_case)]
        compared = [
            node
            for test in tests
            for node in ast.walk(test)
            if isinstance(node, ast.Compare | ast.MatchValue)
        ]
        words = {node.value for own in compared for node in ast.walk(own) if isinstance(node, ast.Constant)}
        assert not words & names, path
