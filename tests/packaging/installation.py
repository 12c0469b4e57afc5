"""A package as `./dev test-packages` has installed it, run where nothing that built it can be seen."""

import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
INSTALLED = Path(os.environ["BERGY_INSTALLED"])
BUILD_ENVIRONMENT = Path(os.environ["BERGY_BUILD_ENVIRONMENT"])
OUT_OF_REACH = (CHECKOUT, BUILD_ENVIRONMENT, *BUILD_ENVIRONMENT.parent.glob("bundle-*"))


@dataclass(frozen=True)
class Installation:
    kind: str
    home: Path

    @property
    def prefix(self) -> Path:
        return INSTALLED / self.kind

    def attempt(
        self,
        *command: str | Path,
        variables: Mapping[str, str] | None = None,
        hiding: Sequence[str] = (),
        first: str = "true",
    ) -> subprocess.CompletedProcess[str]:
        """Runs it in a mount namespace, with empty folders over those out of reach and those in `hiding`.

        `first` is a shell command that runs there before it.
        """
        hidden = (str(folder) for folder in (*OUT_OF_REACH, *hiding) if Path(folder).exists())
        steps = [*(f"mount -t tmpfs hidden {shlex.quote(folder)}" for folder in hidden), first, 'exec "$@"']
        environment = {
            "PATH": f"{self.prefix}/bin:/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "AWS_EC2_METADATA_DISABLED": "true",
            **(variables or {}),
        }
        return subprocess.run(
            ["unshare", "--mount", "--map-root-user", "sh", "-c", " && ".join(steps), "sh", *command],
            cwd=self.home,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    def run(
        self, *command: str | Path, variables: Mapping[str, str] | None = None, hiding: Sequence[str] = ()
    ) -> str:
        result = self.attempt(*command, variables=variables, hiding=hiding)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def walk_through(self) -> str:
        return self.run("bergy", "sql", "-f", "examples/orders.sql", "--format", "csv")


def on(*kinds: str) -> pytest.MarkDecorator:
    return pytest.mark.parametrize("package", kinds, indirect=True)
