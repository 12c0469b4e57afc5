"""Runs clang-tidy on the named sources, except those that have already passed unchanged.

A pass is remembered under a hash of the source, the project's headers that it includes, its compiler flags
and the settings. No checkout's path is part of the hash, so checkouts share their passes. Headers are checked
through the sources that include them.
"""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_FOLDERS = (ROOT / "include", ROOT / "src", ROOT / "tests")
INCLUDE = re.compile(r'^#include ["<](.+?)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    flags: list[str]


def flags_for_clang(command: str) -> list[str]:
    """Keeps what decides the meaning of the code; GCC's precompiled headers and warnings are of no use."""
    compiler, *rest = shlex.split(command)
    environment = Path(compiler).parent.parent
    target = Path(compiler).name.removesuffix("-g++")
    flags = [
        f"--target={target}",
        f"--gcc-toolchain={environment}",
        f"--sysroot={environment / target}/sysroot",
    ]
    words = iter(rest)
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-I", "-D", "-std=")) and word not in ("-DNDEBUG", "-D_GLIBCXX_ASSERTIONS"):
            flags.append(word)
    return flags


def compiled_sources(build: Path) -> dict[Path, Source]:
    entries = json.loads((build / "compile_commands.json").read_text())
    sources = (Source(Path(entry["file"]).resolve(), flags_for_clang(entry["command"])) for entry in entries)
    return {source.path: source for source in sources}


@functools.cache
def direct_includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    candidates = (folder / name for name in names for folder in (path.parent, *INCLUDE_FOLDERS))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def inputs_of(path: Path) -> list[Path]:
    """The file, the project's headers that it reaches, and the settings that apply to it."""
    seen = {path}
    waiting = [path]
    while waiting:
        new = set(direct_includes(waiting.pop())) - seen
        seen |= new
        waiting += new
    settings = (folder / ".clang-tidy" for folder in path.parents if folder.is_relative_to(ROOT))
    return sorted(seen) + [file for file in settings if file.exists()]


def fingerprint(source: Source, clang_tidy: Path, build: Path) -> str:
    command = " ".join([str(clang_tidy), str(source.path), *source.flags])
    digest = hashlib.sha256(command.replace(str(build), "").replace(str(ROOT), "").encode())
    for path in inputs_of(source.path):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def tidy(source: Source, clang_tidy: Path, marker: Path) -> bool:
    start = time.monotonic()
    result = subprocess.run(
        [clang_tidy, "--quiet", source.path, "--", *source.flags], capture_output=True, text=True, check=False
    )
    report = f"{source.path.relative_to(ROOT)} ({time.monotonic() - start:.0f} s)"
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

    compiled = compiled_sources(args.build)
    paths = [file.resolve() for file in args.files if file.suffix == ".cc"]
    if unknown := [str(path) for path in paths if path not in compiled]:
        print(f"error: no CMake target compiles {', '.join(unknown)}", file=sys.stderr)
        return 1

    args.passed.mkdir(parents=True, exist_ok=True)
    markers = {path: args.passed / fingerprint(compiled[path], args.clang_tidy, args.build) for path in paths}
    changed = [path for path in paths if not markers[path].exists()]
    print(f"{len(changed)} to check, {len(paths) - len(changed)} passed before", flush=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda path: tidy(compiled[path], args.clang_tidy, markers[path]), changed))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
