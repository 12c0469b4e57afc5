"""Reads and edits ELF files with the tools of the build environment, whose Python runs this."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

ENVIRONMENT = Path(sys.prefix)
TARGET = "x86_64-conda-linux-gnu"


def run(tool: str, *arguments: str | Path) -> str:
    command = [ENVIRONMENT / "bin" / tool, *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed(file: Path) -> list[str]:
    return run("patchelf", "--print-needed", file).split()


def symbols(file: Path, *, only_defined: bool = False) -> set[str]:
    """The names in the dynamic symbol table, without their versions."""
    which = ["--defined-only"] if only_defined else []
    lines = run(f"{TARGET}-nm", "--dynamic", "--portability", "--no-sort", *which, file).splitlines()
    # An absolute symbol is the name of a version.
    return {name.partition("@")[0] for name, kind, *_ in map(str.split, lines) if kind != "A"}


def glibc_needed(file: Path) -> tuple[int, int]:
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", run(f"{TARGET}-readelf", "--version-info", file))
    return max(((int(major), int(minor)) for major, minor in versions), default=(2, 17))


def copy_stripped(source: Path, target: Path) -> None:
    run(f"{TARGET}-strip", "--strip-unneeded", "-o", target, source)
    target.chmod(0o755)


def rename_symbols(file: Path, names: Mapping[str, str]) -> None:
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(f"{old} {new}\n" for old, new in names.items())
        listing.flush()
        run("patchelf", "--rename-dynamic-symbols", listing.name, file)


def rename_needed(file: Path, names: Mapping[str, str]) -> None:
    if names:
        run("patchelf", *(word for pair in names.items() for word in ("--replace-needed", *pair)), file)


def set_soname(file: Path, name: str) -> None:
    run("patchelf", "--set-soname", name, file)


def set_search_path(file: Path, *folders: str) -> None:
    """Makes `file` find its libraries in the folders, which are relative to its own, before LD_LIBRARY_PATH."""
    run(
        "patchelf",
        "--force-rpath",
        "--set-rpath",
        ":".join(str(Path("$ORIGIN", each)) for each in folders),
        file,
    )
