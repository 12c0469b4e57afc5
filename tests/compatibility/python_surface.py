"""Lists what a public Python module defines, from its source."""

import ast
from collections.abc import Iterator


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in ("__all__", "__slots__"))


def describe_function(function: ast.FunctionDef, name: str) -> Iterator[str]:
    """A parameter has an entry for each way that callers may give it or leave it out."""
    yield name
    arguments = function.args
    positional = [one.arg for one in arguments.posonlyargs + arguments.args if one.arg not in ("self", "cls")]
    optional = positional[len(positional) - len(arguments.defaults) :]
    optional += [
        one.arg for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if default
    ]
    if name.endswith("__init__") or not name.endswith("__"):
        yield from (f"{name}({', '.join(positional[:count])})" for count in range(1, len(positional) + 1))
    yield from (f"{name}(*, {one.arg})" for one in arguments.kwonlyargs)
    yield from (f"{name}: {parameter} is optional" for parameter in optional)


def read_body(body: list[ast.stmt], scope: str, exported: list[str] | None = None) -> Iterator[str]:
    def is_listed(name: str) -> bool:
        return is_public(name) if exported is None else name in exported

    for node in body:
        match node:
            case ast.FunctionDef(name=name) if is_listed(name):
                yield from describe_function(node, f"{scope}.{name}")
            case ast.ClassDef(name=name) if is_listed(name):
                yield f"{scope}.{name}"
                for part in (node, *ancestors(node, body)):
                    yield from (f"{scope}.{name} is a {base}" for base in base_names(part) if is_public(base))
                    yield from read_body(part.body, f"{scope}.{name}")
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) if (
                is_listed(name)
            ):
                yield f"{scope}.{name}"


def base_names(child: ast.ClassDef) -> list[str]:
    return [base.id for base in child.bases if isinstance(base, ast.Name)]


def ancestors(child: ast.ClassDef, body: list[ast.stmt]) -> Iterator[ast.ClassDef]:
    """Those of the same module. Their members are the child's too."""
    for node in body:
        if isinstance(node, ast.ClassDef) and node is not child and node.name in base_names(child):
            yield node
            yield from ancestors(node, body)


def definitions(source: str, module: str) -> Iterator[str]:
    body = ast.parse(source).body
    exported: list[str] | None = None
    for node in body:
        match node:
            case ast.Assign(targets=[ast.Name(id="__all__")], value=names):
                exported = ast.literal_eval(names)
    yield from (f"{module}.{name}" for name in exported or [])
    yield from read_body(body, module, exported)
