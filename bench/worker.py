"""An engine of engines.py in a process of its own, so that its memory is its own and it can be stopped."""

import json
import os
import select
import subprocess
from pathlib import Path

from bench.measure import Run, with_peak_of


class NoAnswerError(Exception):
    pass


class StoppedError(NoAnswerError):
    def __init__(self) -> None:
        super().__init__("it ran out of time or memory")


class Worker:
    def __init__(self, engine: str, scratch: Path) -> None:
        python = Path(os.environ["BERGY_ENGINES"], "bin", "python")
        variables = {"DO_NOT_TRACK": "1", "DAFT_PROGRESS_BAR": "0"}
        if engine == "DuckDB":
            variables["PYTHONPATH"] = f"{os.environ['BERGY_NEWEST_DUCKDB']}:{os.environ['PYTHONPATH']}"
        with (scratch / "engines.log").open("a") as log:
            self._process = subprocess.Popen(
                [python, "-m", "bench.engines", engine, scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | variables,
            )
        if not self._process.stdout or not self._process.stdout.readline():
            raise RuntimeError(f"{engine} did not start:\n{(scratch / 'engines.log').read_text()[-2000:]}")

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def run(self, method: str, *arguments: object, within: float | None = None) -> Run:
        """Raises NoAnswerError if the method fails, and StoppedError if it takes longer or its process dies."""

        def call() -> Run:
            print(json.dumps([method, *arguments], default=str), file=self._process.stdin, flush=True)
            return self._reply(within)

        return with_peak_of(self._process.pid, call)

    def _reply(self, within: float | None) -> Run:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], within)[0]:
            self._process.kill()
        if not (line := self._process.stdout.readline()):
            self._process.wait()
            raise StoppedError
        reply = json.loads(line)
        if "error" in reply:
            raise NoAnswerError(reply["error"])
        answer = reply["answer"]
        return Run(list(map(tuple, answer)) if isinstance(answer, list) else answer, reply["seconds"])
