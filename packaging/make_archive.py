"""The archive that runs from wherever it is unpacked, and the archive of the source."""

import shutil
import subprocess
import tarfile
from pathlib import Path

from bundle import CPP_RUNTIME, CPP_RUNTIME_LINK, Bundle
from contents import Build, add_dependencies, installed_library
from project import ROOT, VERSION, python_metadata


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_tar(tree: Path, output: Path, name: str) -> Path:
    path = output / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=without_owner)
    return path


def make_archive(build: Build, tree: Path, output: Path) -> Path:
    build.install(tree, "program", "completions", "library", "driver", "documents")
    binaries = [tree / "bin/bergy", installed_library(tree), tree / "lib" / build.driver.name]
    bundle = Bundle(build.cache, shares_runtime=True)
    add_dependencies(tree, tree / "share/doc/bergy/licenses", bundle, binaries)
    (tree / "lib" / CPP_RUNTIME_LINK).symlink_to(CPP_RUNTIME)
    for binary, libraries in zip(binaries, ("../lib", ".", "."), strict=True):
        bundle.adopt(binary, binary, libraries)
    return write_tar(tree, output, f"bergy-{VERSION}-linux-x86_64")


def make_sdist(tree: Path, output: Path) -> Path:
    listing = subprocess.run(["git", "ls-files"], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if not listing.stdout:
        raise SystemExit("error: a source archive can be made only from a git checkout")
    for name in listing.stdout.splitlines():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tree / name)
    (tree / "PKG-INFO").write_text(python_metadata(["LICENSE"]))
    return write_tar(tree, output, f"bergy-{VERSION}")
