"""Reads off a function's source what it may change. `src/survey/local/reads.rs` weighs that."""

from __future__ import annotations

import ast
import re
from typing import Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda]  # noqa: UP007 - for 3.9.
STORES = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Delete)

LITERALS = (ast.Dict, ast.List, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.Constant)
READ_ONLY_HINT = re.compile(r"read_?only_?hint\W+True", re.IGNORECASE)


def describe(definition: Definition) -> dict[str, object]:
    body = definition.body if isinstance(definition.body, list) else [definition.body]
    nodes = [it for statement in body for it in ast.walk(statement)]
    fresh = {name for it in nodes for name in names_of_literal(it)}
    decorators = " ".join(map(ast.unparse, getattr(definition, "decorator_list", ())))
    called = [it.func for it in nodes if isinstance(it, ast.Call)]
    own = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    shared = [it for it in called if isinstance(it, ast.Attribute) and not is_own(it, own)]
    return {
        "stores": any(is_store(it, fresh) for it in nodes),
        "calls": sorted({last_name(it) for it in called if not is_own_method(it, fresh)}),
        "stores_outside": any(is_store(it, own) for it in nodes),
        "methods_outside": sorted({it.attr for it in shared}),
        "is_hinted_read": bool(READ_ONLY_HINT.search(decorators)),
        "steps": list(steps(definition).values()),
    }


def steps(definition: Definition) -> dict[ast.AST, dict[str, object]]:
    """Each assignment and call by which it may change something, and what it is."""
    nodes = own_nodes(definition)
    own = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    fresh = {name for it in nodes for name in names_of_literal(it)}
    shared = {
        name for it in nodes if isinstance(it, (ast.Global, ast.Nonlocal)) for name in it.names
    }
    variables = own - shared | {it.arg for it in nodes if isinstance(it, ast.arg)} - {"self"}
    found: dict[ast.AST, dict[str, object]] = {}
    for node in sorted(nodes, key=lambda it: getattr(it, "lineno", 0)):
        parts = list(ast.walk(node)) if isinstance(node, (ast.Call, *STORES)) else []
        names = [it for it in parts if isinstance(it, ast.Name)]
        uses_values = any(it.id in variables for it in names)
        assigns = any(it.id in shared and not isinstance(it.ctx, ast.Load) for it in names)
        if isinstance(node, ast.Call) and not is_own_method(node.func, fresh):
            found[node] = {"call": last_name(node.func), "text": ast.unparse(node.func)}
        elif isinstance(node, STORES) and (assigns or any(is_store(it, fresh) for it in parts)):
            found[node] = {"text": ast.unparse(node).partition("=")[0]}
        if node in found:
            found[node]["uses_values"] = uses_values
    return found


def own_nodes(node: ast.AST) -> list[ast.AST]:
    """Those of a function, but not of the functions in it."""
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
    children = [it for it in ast.iter_child_nodes(node) if not isinstance(it, kinds)]
    return children + [it for child in children for it in own_nodes(child)]


def names_of_literal(node: ast.AST) -> list[str]:
    """The variables to which the statement gives a value that nobody else holds."""
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and isinstance(node.value, LITERALS):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return [it.id for it in targets if isinstance(it, ast.Name)]
    return []


def is_own(node: ast.AST, fresh: set[str]) -> bool:
    """Whether it is a member or an item of a literal, or of one of these variables."""
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return False
    if isinstance(node.value, ast.Name):
        return node.value.id in fresh
    return isinstance(node.value, LITERALS) or is_own(node.value, fresh)


def is_own_method(called: ast.expr, fresh: set[str]) -> bool:
    return isinstance(called, ast.Attribute) and is_own(called, fresh)


def is_store(node: ast.AST, fresh: set[str]) -> bool:
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        return not isinstance(node.ctx, ast.Load) and not is_own(node, fresh)
    return isinstance(node, (ast.Global, ast.Nonlocal))


def last_name(called: ast.expr) -> str:
    return str(getattr(called, "attr", None) or getattr(called, "id", "?"))
