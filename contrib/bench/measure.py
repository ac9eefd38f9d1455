"""Processes, what they cost, and the rows that the figures go in."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ATLAS = os.path.abspath(os.environ["ATLAS"])
RG = os.environ.get("RG", "rg")
IDLE_COMMAND = "echo up; exec sleep 600"


@dataclass
class Row:
    work: str
    ours: float
    peer: str = ""
    theirs: float = 0
    goal: float = 0  # the least that theirs / ours should be
    unit: str = "s"
    limit: float = 0  # what ours should stay under


def expect(condition: bool, what: str) -> None:
    """The time of a wrong answer is no result."""
    if not condition:
        sys.exit(f"bench: wrong answer: {what[:2000]}")


def alternate(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Each one's median. They take turns, so that all meet the same noise."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def until(condition: Callable[[], object], pause: float = 0.001) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        expect(time.monotonic() < deadline, f"five minutes went by in {condition.__qualname__}")
        time.sleep(pause)


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    quiet: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen(command, **(quiet | options)) as process:
        try:
            yield process
        finally:
            process.terminate()


def time_command(*command: str | Path, stderr: int | None = None) -> tuple[float, bytes]:
    """From spawn to the end of its output, which goes to a pipe."""
    program = shutil.which(command[0])  # Searching PATH is no part of its time.
    began = time.perf_counter()
    with subprocess.Popen(
        command, executable=program, stdout=subprocess.PIPE, stderr=stderr
    ) as process:
        assert process.stdout
        chunks = [os.read(process.stdout.fileno(), 1 << 16)]
        while chunks[-1]:
            chunks.append(os.read(process.stdout.fileno(), 1 << 16))
        seconds = time.perf_counter() - began
    return seconds, b"".join(chunks)


def family(pid: int) -> list[int]:
    """A process and its descendants, less the services, which are sleep or below a keeper."""
    process = Path(f"/proc/{pid}")
    with suppress(FileNotFoundError, ProcessLookupError):
        name = (process / "comm").read_text()
        if name == "atlas-keeper\n":
            return [pid]
        if name != "sleep\n":
            lists = process.glob("task/*/children")
            children = [int(child) for path in lists for child in path.read_text().split()]
            return [pid, *(found for child in children for found in family(child))]
    return []


def memory(pid: int) -> float:
    """The PSS of a family, in bytes."""
    rollups = (Path(f"/proc/{member}/smaps_rollup").read_text() for member in family(pid))
    return sum(1024 * int(text.partition("\nPss:")[2].split()[0]) for text in rollups)


def cpu_seconds(pid: int) -> float:
    stats = (
        path for member in family(pid) for path in Path(f"/proc/{member}").glob("task/*/schedstat")
    )
    return sum(int(path.read_text().split()[0]) for path in stats) / 1e9


def idle_cpu(*pids: int, seconds: int = 10) -> list[float]:
    """The percentage of a core that each family uses."""
    before = [cpu_seconds(pid) for pid in pids]
    time.sleep(seconds)
    used = (cpu_seconds(pid) - earlier for pid, earlier in zip(pids, before, strict=True))
    return [100 * each / seconds for each in used]


def idle_service() -> dict[str, object]:
    return {"command": IDLE_COMMAND, "ready_log": "^up$"}


def configure(root: Path, services: Mapping[str, object], **more: object) -> None:
    root.mkdir(exist_ok=True)
    (root / "atlas.yaml").write_text(json.dumps({"name": "shop", "services": services, **more}))


def states(root: Path) -> set[str]:
    with suppress(FileNotFoundError):
        status = json.loads((root / ".logs/.tui-status.json").read_text())
        return {row["state"] for row in status["services"].values()}
    return set()


@contextmanager
def stack(root: Path, allow: bool = False) -> Iterator[int]:
    """The pid of a runner whose services are all ready."""
    if allow:
        subprocess.run([ATLAS, "allow", "--yes"], cwd=root, stdout=subprocess.DEVNULL, check=True)
    try:
        subprocess.run([ATLAS, "dev", "--detach"], cwd=root, stdout=subprocess.DEVNULL, check=True)
        until(lambda: states(root) == {"running"}, 0.005)
        yield int((root / ".logs/.tui.lock").read_text())
    finally:
        subprocess.run([ATLAS, "down"], cwd=root, stdout=subprocess.DEVNULL, check=True)
