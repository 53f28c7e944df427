"""Running a program and timing it: to its end, or in a terminal until its screen shows something."""
import fcntl
import os
import pty
import re
import select
import signal
import statistics
import struct
import subprocess
import termios
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Env = dict[str, str]
ESCAPES = re.compile(rb"\x1b(\[[0-9;?<>=]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[()][A-Z0-9]|[=>78])")
PATIENCE = 240


@dataclass
class Cost:
    seconds: float
    mebibytes: float


def run(script: str, env: Env, codes: tuple[int, ...] = (0,)) -> Cost:
    started = time.perf_counter()
    # GNU time, since a child of this process would inherit its peak memory.
    timed = ["time", "-f", "%M", "bash", "-ec", script]
    child = subprocess.run(timed, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if child.returncode not in codes:
        raise SystemExit(f"{script}\n{child.stderr}")
    return Cost(time.perf_counter() - started, int(child.stderr.split()[-1]) / 1024)


def in_turn(tasks: list[Callable[[], Cost]], rounds: int) -> list[Cost]:
    """The medians, after one round that is not counted."""
    costs = [[task() for task in tasks] for _ in range(rounds + 1)][1:]
    return [Cost(statistics.median(cost.seconds for cost in own), statistics.median(cost.mebibytes for cost in own)) for own in zip(*costs)]


class Screen:
    """A program in a terminal of 160 by 45."""

    def __init__(self, args: list[str], env: Env) -> None:
        self.started, self.seen = time.perf_counter(), b""
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 45, 160, 0, 0))
            os.execvpe(args[0], args, env | {"TERM": "xterm-256color"})

    def read(self, seconds: float) -> None:
        if select.select([self.terminal], [], [], seconds)[0]:
            self.seen = self.seen[-100_000:] + os.read(self.terminal, 1 << 16)

    def until(self, pattern: str, since: float | None = None) -> float:
        """The seconds until what it writes matches."""
        since = since or self.started
        while not re.search(pattern.encode(), ESCAPES.sub(b" ", self.seen)):
            if time.perf_counter() - since > PATIENCE:
                raise SystemExit(f"never saw {pattern} in {ESCAPES.sub(b' ', self.seen)[-2000:]!r}")
            self.read(0.05)
        return time.perf_counter() - since

    def until_live(self) -> float:
        """The seconds until the top line says so. Only the cells that change are drawn, so they are put together."""
        top = [" "] * 200
        while " live " not in "".join(top):
            self.read(0.05)
            for column, text in re.findall(rb"\x1b\[1;(\d+)H((?:[^\x1b]|\x1b\[[0-9;]*m)*)", self.seen):
                cells = ESCAPES.sub(b"", text).decode(errors="replace")
                top[int(column):int(column) + len(cells)] = cells
            if time.perf_counter() - self.started > PATIENCE:
                raise SystemExit(f"never live: {''.join(top)}")
        return time.perf_counter() - self.started

    def wait(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            self.read(0.05)

    def send(self, keys: str) -> None:
        self.seen = b""
        os.write(self.terminal, keys.encode())

    def idle_percent(self) -> float:
        """Over a whole minute, since k9s works in bursts."""
        cpu_clock = ~self.pid << 3 | 2  # as clock_getcpuclockid makes it
        self.wait(3)
        before = time.clock_gettime(cpu_clock)
        self.wait(60)
        return (time.clock_gettime(cpu_clock) - before) / 60 * 100

    def close(self) -> float:
        """Its peak memory."""
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        os.kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        os.close(self.terminal)
        return int(peak[1]) / 1024 if peak else 0
