"""Reads off a function's source what it may change. `src/survey/local/reads.rs` weighs that."""

from __future__ import annotations

import ast
import re

LITERALS = (ast.Dict, ast.List, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.Constant)
READ_ONLY_HINT = re.compile(r"read_?only_?hint\W+True", re.IGNORECASE)


def describe(definition: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> dict[str, object]:
    body = definition.body if isinstance(definition.body, list) else [definition.body]
    nodes = [it for statement in body for it in ast.walk(statement)]
    fresh = {name for it in nodes for name in names_of_literal(it)}
    decorators = " ".join(map(ast.unparse, getattr(definition, "decorator_list", ())))
    called = [it.func for it in nodes if isinstance(it, ast.Call)]
    own = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    shared = [it for it in called if isinstance(it, ast.Attribute) and not is_own(it, own)]
    return {
        "stores": any(is_store(it, fresh) for it in nodes),
        "calls": sorted({last_name(it) for it in called if not is_own(it, fresh)}),
        "stores_outside": any(is_store(it, own) for it in nodes),
        "methods_outside": sorted({it.attr for it in shared}),
        "is_hinted_read": bool(READ_ONLY_HINT.search(decorators)),
    }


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


def is_store(node: ast.AST, fresh: set[str]) -> bool:
    if isinstance(node, (ast.Attribute, ast.Subscript)):
        return not isinstance(node.ctx, ast.Load) and not is_own(node, fresh)
    return isinstance(node, (ast.Global, ast.Nonlocal))


def last_name(called: ast.expr) -> str:
    return str(getattr(called, "attr", None) or getattr(called, "id", "?"))
