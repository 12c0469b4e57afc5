"""Runs clang-tidy on the folders of the named sources, except those that have already passed unchanged.

A folder's sources are checked as one unit. That parses their headers once, and finds private names that would
collide when the build groups files. A pass is remembered under a hash of the sources, the project's headers
that they include, the compiler flags and the settings. No checkout's path is part of the hash, so checkouts
share their passes.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = ROOT / ".clang-tidy"
INCLUDE_FOLDERS = (ROOT / "include", ROOT / "src", ROOT / "python", ROOT / "tests")
MEANING_FLAGS = ("-I", "-D", "-std=", "--target=", "--gcc-toolchain=", "--sysroot=")
INCLUDE = re.compile(r'^#include ["<](.+?)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    paths: list[Path]
    flags: tuple[str, ...]


def flags_for_clang(command: str) -> list[str]:
    """Keeps what decides the meaning of the code; precompiled headers and warnings are of no use."""
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(MEANING_FLAGS) and word not in ("-DNDEBUG", "-D_GLIBCXX_ASSERTIONS"):
            flags.append(word)
    return flags


def compiled_units(build: Path) -> list[Unit]:
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        names = INCLUDE.findall(file.read_text()) if file.parent.name == "Unity" else [str(file)]
        for path in ((ROOT / name).resolve() for name in names):
            if path.suffix == ".cc" and not path.is_relative_to(build.resolve()):
                # Each program has a main of its own.
                key = path if "int main(" in path.read_text() else path.parent
                groups.setdefault((key, tuple(flags_for_clang(entry["command"]))), []).append(path)
    return [Unit(sorted(paths), flags) for (_, flags), paths in groups.items()]


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    candidates = (folder / name for name in names for folder in (path.parent, *INCLUDE_FOLDERS))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def inputs_of(unit: Unit) -> list[Path]:
    """The sources, the project's headers that they reach, and the settings."""
    seen = set(unit.paths)
    waiting = list(unit.paths)
    while waiting:
        new = set(direct_includes(waiting.pop())) - seen
        seen |= new
        waiting += new
    return [*sorted(seen), SETTINGS]


def fingerprint(unit: Unit, clang_tidy: Path, build: Path) -> str:
    command = " ".join([str(clang_tidy), *map(str, unit.paths), *unit.flags])
    digest = hashlib.sha256(command.replace(str(build), "").replace(str(ROOT), "").encode())
    for path in inputs_of(unit):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def tidy(unit: Unit, clang_tidy: Path, marker: Path) -> bool:
    start = time.monotonic()
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as file:
        file.writelines(f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in unit.paths)
        file.flush()
        command = [str(clang_tidy), "--quiet", f"--config-file={SETTINGS}", file.name, "--", *unit.flags]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    name = unit.paths[0] if len(unit.paths) == 1 else unit.paths[0].parent
    report = f"{name.relative_to(ROOT)} ({time.monotonic() - start:.0f} s)"
    if result.returncode != 0:
        print(f"FAILED {report}\n{result.stdout or result.stderr}", flush=True)
        return False
    print(f"ok {report}", flush=True)
    marker.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clang-tidy", type=Path, required=True)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers passes")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    compiled = compiled_units(args.build)
    paths = {file.resolve() for file in args.files if file.suffix == ".cc"}
    if unknown := paths.difference(*(unit.paths for unit in compiled)):
        print(f"error: no CMake target compiles {', '.join(map(str, sorted(unknown)))}", file=sys.stderr)
        return 1

    args.passed.mkdir(parents=True, exist_ok=True)
    units = [unit for unit in compiled if paths.intersection(unit.paths)]
    marked = [(unit, args.passed / fingerprint(unit, args.clang_tidy, args.build)) for unit in units]
    changed = [(unit, marker) for unit, marker in marked if not marker.exists()]
    print(f"{len(changed)} to check, {len(units) - len(changed)} passed before", flush=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda job: tidy(job[0], args.clang_tidy, job[1]), changed))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
