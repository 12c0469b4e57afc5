"""Lays the Python package out as the wheel has it, with links to its sources, so that edits show at once."""

import argparse
import compileall
from pathlib import Path

from bundle import DRIVER, TIME_ZONES, Bundle
from project import PYTHON_FOLDERS, VERSION, entry_points, python_metadata

SOURCES = Path(__file__).resolve().parent.parent / "python/bergy"


def link(path: Path, target: Path) -> None:
    if not path.is_symlink() or path.readlink() != target:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)


def describe(info: Path) -> None:
    """SQLAlchemy finds its dialects by their entry points."""
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(python_metadata([]))
    (info / "entry_points.txt").write_text(entry_points(with_scripts=False))


def stage(module: Path, driver: Path, bundle: Bundle, site: Path) -> None:
    package = site / "bergy"
    package.mkdir(parents=True, exist_ok=True)
    for path in package.iterdir():
        if not path.exists():
            path.unlink()
    for source in SOURCES.iterdir():
        if source.name != "__pycache__":
            link(package / source.name, source)
    # As pip does, or start-up is slow where Python may not write bytecode. compileall skips linked folders.
    for folder in (package, *(path for path in package.iterdir() if path.is_symlink() and path.is_dir())):
        compileall.compile_dir(folder, quiet=2)

    for name in PYTHON_FOLDERS[1:]:
        link(site / name, SOURCES.parent / name)
    describe(site / f"bergy-{VERSION}.dist-info")

    libraries = site / "bergy.libs/lib"
    has_libraries = libraries.exists() and libraries.readlink() == bundle.folder
    for built, staged in ((driver, package / DRIVER), (module, package / "_native.abi3.so")):
        if not (has_libraries and staged.exists() and staged.stat().st_mtime_ns > built.stat().st_mtime_ns):
            bundle.libraries([built])
            bundle.adopt(built, staged, ".", "../bergy.libs/lib", strip=False)
    link(libraries, bundle.folder)
    link(site / "bergy.libs/share/zoneinfo", TIME_ZONES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--module", type=Path, required=True, help="the native module, as it was built")
    parser.add_argument("--driver", type=Path, required=True, help="the ADBC driver, which it loads")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--site", type=Path, required=True, help="the folder to put on PYTHONPATH")
    args = parser.parse_args()
    stage(args.module, args.driver, Bundle(args.cache.resolve()), args.site)


if __name__ == "__main__":
    main()
