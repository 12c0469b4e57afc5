"""Makes packages of a finished build. `./dev package` calls it."""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contents import Build
from make_archive import make_archive, make_sdist
from make_conda import make_conda
from make_wheel import make_wheel


def make(kind: str, build: Build, output: Path, python: str) -> Path:
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, kind)
        tree.mkdir()
        match kind:
            case "wheel":
                return make_wheel(build, tree, output, python)
            case "conda":
                return make_conda(build, tree, output)
            case "archive":
                return make_archive(build, tree, output)
            case _:
                return make_sdist(tree, output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--python", choices=["3.10", "3.11", "abi3"], required=True)
    parser.add_argument("kinds", choices=["wheel", "conda", "archive", "sdist"], nargs="+")
    args = parser.parse_args()

    build = Build(args.build, args.cache.resolve())
    args.output.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        for path in pool.map(lambda kind: make(kind, build, args.output.resolve(), args.python), args.kinds):
            print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
