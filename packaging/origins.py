"""The conda packages that the build environment's files came from, and their licences."""

import functools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import elf

# Their headers are compiled into bergy's own binaries.
COMPILED_IN = ("cli11", "cpp-httplib", "jwt-cpp", "libboost-headers", "libduckdb", "nanobind", "picojson")
# The package of libstdc++ has the exception to the GPL, but not the GPL; readline's has.
BORROWED_LICENCES = {"libstdcxx": "readline"}
PUBLIC_DOMAIN = ("libsqlite",)

NOTICE = """\
bergy is under the Apache License 2.0. This package also holds code or data from the packages below, as conda-forge
built them. The folder of each one's name has its licence. conda-forge's recipe for each names its source code.

A shared library among them was changed only by the scripts in packaging/ of bergy's source, which rename its file
and its symbols, bind its references to itself, and replace the paths in it. To use another build of one, install
that into bergy's build environment, delete the bundle- folders beside that, and run `./dev package`.

"""


@dataclass(frozen=True)
class Origin:
    name: str
    version: str
    build: str
    licence: str
    url: str
    files: frozenset[str]
    unpacked: Path

    def info(self) -> Path:
        """The package's own `info` folder, which an environment does not keep."""
        if (self.unpacked / "info").exists():
            return self.unpacked / "info"
        # conda's cache was cleaned. Installing the package anywhere puts it back.
        with tempfile.TemporaryDirectory() as folder:
            environment = Path(folder, "environment")
            command = [os.environ["BERGY_CONDA"], "create", "--quiet", "--yes", "--prefix", str(environment)]
            subprocess.run([*command, self.url], check=True, stdout=sys.stderr)
            return installed_in(environment)[self.name].unpacked / "info"

    def requirements(self) -> list[str]:
        """The versions that can stand in for this one, as its makers declare."""
        if (exports := self.info() / "run_exports.json").exists():
            return list(json.loads(exports.read_text())["weak"])
        return [f"{self.name} >={self.version}"]


@functools.cache
def installed_in(environment: Path) -> dict[str, Origin]:
    records = (json.loads(file.read_text()) for file in (environment / "conda-meta").glob("*.json"))
    return {
        record["name"]: Origin(
            name=record["name"],
            version=record["version"],
            build=record["build"],
            licence=record.get("license", ""),
            url=record["url"],
            files=frozenset(record["files"]),
            unpacked=Path(record["link"]["source"]),
        )
        for record in records
    }


def origins_of(sonames: Iterable[str]) -> list[Origin]:
    files = {f"lib/{soname}" for soname in sonames}
    return [origin for origin in installed_in(elf.ENVIRONMENT).values() if origin.files & files]


def write_licences(folder: Path, bundled: Iterable[str]) -> None:
    """`bundled` names the conda packages that have files in our package."""
    installed = installed_in(elf.ENVIRONMENT)
    origins = [installed[name] for name in sorted({*bundled, *COMPILED_IN})]
    folder.mkdir(parents=True)
    lines = (
        f"{origin.name} {origin.version} (build {origin.build}): {origin.licence}\n" for origin in origins
    )
    (folder / "THIRD-PARTY.txt").write_text(NOTICE + "".join(lines))
    for origin in origins:
        if origin.name in PUBLIC_DOMAIN:
            continue
        holder = installed[BORROWED_LICENCES.get(origin.name, origin.name)]
        shutil.copytree(holder.info() / "licenses", folder / origin.name)
        for file in origin.files:
            if file.startswith("share/licenses/"):
                shutil.copy(elf.ENVIRONMENT / file, folder / origin.name)
