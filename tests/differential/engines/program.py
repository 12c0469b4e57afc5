"""bergy's program. Each call is a new process, so a crash costs one step."""

import json
import signal
import subprocess
from pathlib import Path
from typing import Any

from differential.engines.failure import PATIENCE_SECONDS, EngineError


class Program:
    def __init__(
        self, path: Path, warehouse: Path, threads: int = 1, properties: tuple[str, ...] = ()
    ) -> None:
        self._path = path
        self._catalog_flags = [f"--warehouse={warehouse}", *(f"--conf={each}" for each in properties)]
        self._threads = threads

    def run(self, command: str, *arguments: str | Path, script: str = "") -> str:
        try:
            result = subprocess.run(
                [self._path, command, *self._catalog_flags, *arguments],
                input=script,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=PATIENCE_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise EngineError(f"bergy {command} did not end in {PATIENCE_SECONDS} seconds") from None
        if result.returncode < 0:
            raise EngineError(
                f"bergy {command} died of {signal.Signals(-result.returncode).name}\n{result.stderr}"
            )
        if result.returncode != 0:
            raise EngineError(f"bergy {command} failed: {result.stderr}{result.stdout[-2000:]}")
        return result.stdout

    def sql(self, *statements: str) -> list[dict[str, Any]]:
        """The rows of all the statements."""
        script = "".join(f"{statement};\n" for statement in statements)
        output = self.run("sql", "--format=jsonl", f"--threads={self._threads}", script=script)
        return [json.loads(line) for line in output.split("\n") if line]
