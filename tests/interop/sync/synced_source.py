"""Runs a sync in the background, whatever its source."""

import contextlib
import subprocess


class SyncedSource:
    """A subclass has the folder `home`, and `command`, which gives the sync's command with some flags."""

    @contextlib.contextmanager
    def running(self, *flags, may_fail=False):
        """A sync, which is killed at the end. It prints to `output()`."""
        with (self.home / "output").open("ab") as log:
            process = subprocess.Popen(self.command(*flags), stdout=log, stderr=log)
        try:
            yield process
            assert may_fail or process.poll() in (None, 0), self.output()
        finally:
            process.kill()
            process.wait()

    def output(self):
        return (self.home / "output").read_text()
