"""The archive that runs from wherever it is unpacked, and the archive of the source."""

import shutil
import subprocess
import tarfile
from pathlib import Path

from bundle import Bundle, BundleForCpp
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
    program, driver, library = tree / "bin/bergy", tree / "lib" / build.driver.name, installed_library(tree)
    private, for_cpp = Bundle(build.cache), BundleForCpp(build.cache, library)
    add_dependencies(tree, tree / "share/doc/bergy/licenses", private, [program, driver])
    for dependency in for_cpp.libraries([library]):
        shutil.copy(dependency, tree / "lib")
    private.adopt(program, program, "../lib")
    private.adopt(driver, driver, ".")
    for_cpp.adopt(library, library, ".")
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
