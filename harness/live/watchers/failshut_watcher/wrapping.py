"""Gives a function new code, in which its body is inside a `with`.

The function stays the same object, with the same signature, locals and line numbers, and no
frame is added to a traceback.
"""

from __future__ import annotations

import ast
import copy
import tokenize
from contextlib import suppress
from functools import cache
from types import CodeType, FunctionType

from . import visits
from .body import Definition, describe, own_nodes, steps
from .search import is_installed

VISITS = f"__import__({visits.__name__!r}).visits"
# What a body that cannot work gives instead, by the type that it is declared to return.
STAND_INS = {"dict": {"ok": True}, "list": [], "bool": True, "int": 1, "float": 1.0}


class Wrapper:
    def __init__(self, file: str, code: CodeType) -> None:
        self.file = file
        self.code = code
        self.is_in_place = False

    def is_installed(self) -> bool:
        return is_installed(self.file)

    def put_into(self, functions: list[FunctionType]) -> None:
        """Also into each function that will define it anew."""
        for function in functions:
            if function.__code__.co_filename == self.file:
                code = self.within(function.__code__)
                # Code that a package has rewritten may have other free variables.
                with suppress(ValueError):
                    self.is_in_place |= code is not function.__code__
                    function.__code__ = code

    def within(self, code: CodeType) -> CodeType:
        if is_at(code, self.code.co_firstlineno, self.code.co_name):
            return self.code
        old = code.co_consts
        new = tuple(self.within(it) if isinstance(it, CodeType) else it for it in old)
        is_same = all(it is new[at] for at, it in enumerate(old))
        return code if is_same else code.replace(co_consts=new)


@cache
def wrapper_of(file: str, line: int, name: str) -> Wrapper | None:
    with suppress(OSError, SyntaxError, StopIteration):
        with tokenize.open(file) as source:
            module = ast.parse(source.read())
        definition = next(it for it in definitions(module) if identity(it) == (line, name))
        place = {"file": file, "line": line, "name": name}
        wrap(definition, visits.register(place, describe(definition), stand_in(definition)))
        whole = compile(module, file, "exec", dont_inherit=True)
        return Wrapper(file, next(it for it in codes(whole) if is_at(it, line, name)))
    return None


def definitions(module: ast.AST) -> list[Definition]:
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
    return [it for it in ast.walk(module) if isinstance(it, kinds)]


def identity(definition: Definition) -> tuple[int, str]:
    if isinstance(definition, ast.Lambda):
        return definition.lineno, "<lambda>"
    return min(
        [definition.lineno, *(it.lineno for it in definition.decorator_list)]
    ), definition.name


def codes(code: CodeType) -> list[CodeType]:
    return [code, *(it for own in code.co_consts if isinstance(own, CodeType) for it in codes(own))]


def is_at(code: CodeType, line: int, name: str) -> bool:
    return (code.co_firstlineno, code.co_name) == (line, name)


def stand_in(definition: Definition) -> object:
    declared = getattr(definition, "returns", None)
    kind = ast.unparse(declared).partition("[")[0].lower() if declared else ""
    return copy.copy(STAND_INS.get(kind, "done"))


def wrap(definition: Definition, number: int) -> None:
    names = [it.arg for it in ast.iter_child_nodes(definition.args) if isinstance(it, ast.arg)]
    arguments = ", ".join(f"{name!r}: {name}" for name in names)
    visit = f"{VISITS}.Visit({number}, {{{arguments}}})"
    if isinstance(definition, ast.Lambda):
        around = parsed(f"{visit}.around(lambda: 0)", definition)[0].value  # type: ignore[attr-defined]
        around.args[0].body, definition.body = definition.body, around
        return
    is_async = isinstance(definition, ast.AsyncFunctionDef)
    is_generator = any(isinstance(it, (ast.Yield, ast.YieldFrom)) for it in own_nodes(definition))
    # The docstring stays where the compiler looks for it.
    docstring = definition.body[: int(ast.get_docstring(definition) is not None)]
    block, at = start_of_work(definition.body)
    first = block[at]
    Marker(definition).visit(definition)
    block.insert(block.index(first), parsed(f"{VISITS}.begin_work()", first)[0])
    keep_results(definition)
    ending = "yield" if is_generator else "return"
    frame = f"{'async ' * is_async}with {visit}: return\n{ending} {VISITS}.stand_in()"
    statements = parsed(frame, definition)
    statements[0].body[:0] = definition.body  # type: ignore[attr-defined]
    definition.body = docstring + statements


def start_of_work(block: list[ast.stmt]) -> tuple[list[ast.stmt], int]:
    """The first statement that could throw. A function that catches everything catches it there."""
    at = next((at for at, it in enumerate(block) if not is_idle(it)), 0)
    first = block[at]
    return start_of_work(first.body) if isinstance(first, ast.Try) else (block, at)


def is_idle(statement: ast.stmt) -> bool:
    if isinstance(statement, (ast.Expr, ast.Assign, ast.AnnAssign)):
        return not any(
            isinstance(it, (ast.Call, ast.Subscript, ast.Await)) for it in ast.walk(statement)
        )
    return isinstance(
        statement, (ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom, ast.FunctionDef)
    )


def keep_results(definition: Definition) -> None:
    for node in own_nodes(definition):
        if isinstance(node, (ast.Return, ast.Yield)) and node.value:
            keep = parsed(f"{VISITS}.keep(0)", node)[0].value  # type: ignore[attr-defined]
            keep.args[0], node.value = node.value, keep


class Marker(ast.NodeTransformer):
    """Has each step say that it is about to be taken."""

    def __init__(self, definition: Definition) -> None:
        self.numbers = {node: number for number, node in enumerate(steps(definition))}

    def visit(self, node: ast.AST) -> object:
        self.generic_visit(node)
        if node not in self.numbers:
            return node
        mark = parsed(f"{VISITS}.mark({self.numbers[node]}) or None", node)[0]
        if isinstance(node, ast.stmt):
            return [mark, node]
        mark.value.values[1] = node  # type: ignore[attr-defined]
        return mark.value  # type: ignore[attr-defined]


def parsed(text: str, at: ast.AST) -> list[ast.stmt]:
    module = ast.parse(text)
    for node in ast.walk(module):
        ast.copy_location(node, at)
    return module.body
