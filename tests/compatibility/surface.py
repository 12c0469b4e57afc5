"""The names that users depend on. As a program, it adds the new ones to the lists in surface/, and removes none."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from capped_program import Program
from cpp_surface import declarations
from python_surface import definitions

LISTS = Path(__file__).parent / "surface"
ROOT = Path(__file__).parents[2]


def cpp(_: Program) -> Iterator[str]:
    for header in (ROOT / "include/bergy").rglob("*.h"):
        yield f"#include <{header.relative_to(ROOT / 'include')}>"
        yield from declarations(header.read_text())


def python(_: Program) -> Iterator[str]:
    for path in (ROOT / "python/bergy").rglob("*.py"):
        parts = [
            part for part in path.relative_to(ROOT / "python").with_suffix("").parts if part != "__init__"
        ]
        if not any(part.startswith("_") for part in parts):
            yield ".".join(parts)
            yield from definitions(path.read_text(), ".".join(parts))


def flags(program: Program, *command: str) -> Iterator[str]:
    text = program.succeed(*command, "--help").out
    name = " ".join(["bergy", *command])
    yield name
    for short, long in re.findall(r"^  (?:(-\w), +| {8})(--[\w-]+)", text, re.MULTILINE):
        yield from (f"{name} {flag}" for flag in (short, long) if flag)
    for section in re.findall(r"^Commands:\n(.*?)(?:\n\n|\Z)", text, re.MULTILINE | re.DOTALL):
        for inner in re.findall(r"^  (\w[\w-]*)", section, re.MULTILINE):
            yield from flags(program, *command, inner)


def procedures(program: Program) -> Iterator[str]:
    """The program names the procedures, and their parameters, when it is given one that it lacks."""

    def offered(call: str) -> list[str]:
        return (
            program.run(*program.script(f"CALL system.{call}")).err.rpartition(" are ")[2].strip().split(", ")
        )

    for name in offered("unheard_of()"):
        parameters = offered(f"{name}(unheard_of => 1)")
        yield from (f"{name}({', '.join(parameters[:count])})" for count in range(1, len(parameters) + 1))


def routes(program: Program) -> Iterator[str]:
    with program.serve() as server:
        yield from json.loads(server.request("/v1/config")[1])["endpoints"]
        yield from (
            f"GET {path}"
            for path in ("/", "/health", "/ready", "/metrics", "/v1/config")
            if server.request(path)[0] == 200
        )
        if server.request("/v1/oauth/tokens", b"grant_type=client_credentials")[0] == 200:
            yield "POST /v1/oauth/tokens"


KINDS: list[Callable[[Program], Iterator[str]]] = [cpp, python, flags, procedures, routes]


def present(kind: Callable[[Program], Iterator[str]]) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        return set(kind(Program(Path(folder))))


def listed(name: str) -> set[str]:
    return set((LISTS / f"{name}.txt").read_text().splitlines())


def main() -> None:
    for kind in KINDS:
        old = listed(kind.__name__)
        entries = old | present(kind)
        (LISTS / f"{kind.__name__}.txt").write_text("".join(f"{entry}\n" for entry in sorted(entries)))
        print(f"{kind.__name__}: {len(entries) - len(old)} new")


if __name__ == "__main__":
    main()
