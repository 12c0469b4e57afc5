"""Types at a program on a terminal, and prints what it showed: terminal.py AWAITED KEYS ... -- COMMAND..."""

import os
import pty
import select
import signal
import sys


def converse(steps: list[str], command: list[str]) -> None:
    child, terminal = pty.fork()
    if child == 0:
        os.execvp(command[0], command)
    try:
        for awaited, keys in zip(steps[::2], steps[1::2], strict=True):
            shown = b""
            while awaited.encode() not in shown:
                if not select.select([terminal], [], [], 30)[0]:
                    sys.exit(f"{awaited!r} did not come after {shown!r}")
                shown += os.read(terminal, 4096)
            print(shown.decode(errors="replace"))
            os.write(terminal, keys.encode())
    finally:
        os.kill(child, signal.SIGKILL)


if __name__ == "__main__":
    split = sys.argv.index("--")
    converse(sys.argv[1:split], sys.argv[split + 1 :])
