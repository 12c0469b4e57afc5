"""The finished build, and the parts of it that several packages hold."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import elf
from bundle import DRIVER, TIME_ZONES, Bundle, libraries_of
from origins import origins_of, write_licences
from project import PYTHON_FOLDERS, ROOT


@dataclass(frozen=True)
class Build:
    folder: Path
    cache: Path

    @property
    def program(self) -> Path:
        return self.folder / "bin/bergy"

    @property
    def driver(self) -> Path:
        return self.folder / DRIVER

    def module(self, python: str) -> Path:
        """`python` is `abi3`, or a version from before the stable ABI that we need, such as `3.11`."""
        return self.folder / "python" / ("bergy_python.so" if python == "abi3" else "bergy_python_older.so")

    def install(self, prefix: Path, *components: str) -> None:
        """The components are those of cmake/Install.cmake."""
        for component in components:
            elf.run("cmake", "--install", self.folder, "--prefix", prefix, "--component", component)


def installed_library(prefix: Path) -> Path:
    return (prefix / "lib/libbergy.so").resolve(strict=True)


def copy_python_sources(site: Path) -> None:
    for folder in PYTHON_FOLDERS:
        shutil.copytree(ROOT / "python" / folder, site / folder, ignore=shutil.ignore_patterns("__pycache__"))


def add_dependencies(prefix: Path, licences: Path, bundle: Bundle, binaries: Sequence[Path]) -> None:
    """Adds all that the binaries, as they were built, need beyond the system."""
    (prefix / "lib").mkdir(parents=True, exist_ok=True)
    for library in bundle.libraries(binaries):
        shutil.copy(library, prefix / "lib")
    shutil.copytree(TIME_ZONES, prefix / "share/zoneinfo", ignore=shutil.ignore_patterns("build"))
    write_licences(licences, ["tzdata", *(origin.name for origin in origins_of(libraries_of(binaries)))])


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def glibc_needed(folder: Path) -> tuple[int, int]:
    """The oldest glibc that can load every binary in the folder."""
    binaries = (file for file in files_under(folder) if ".so" in file.suffixes or file.parent.name == "bin")
    return max(map(elf.glibc_needed, binaries))
