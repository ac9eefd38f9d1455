"""Measure atlas beside what a user would pick instead, and print Markdown tables."""

import argparse
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import log_rows
import process_rows
import tool_rows
import turnaround_rows
from log_rows import searches
from measure import ATLAS, RG, Row, time_command
from setting import Setting

GROUPS: dict[str, Callable[[Setting], Iterator[Row]]] = {
    "literal": searches("Search, no hit", 10, "EADDRINUSE", "connection reset", "order rejected"),
    "alternation": searches(
        "Search, no hit",
        10,
        "/EADDRINUSE|segfault|out of memory/",
        "/timeout|refused|denied|killed/",
    ),
    "regex": searches("Search, no hit", 10, r"/timed out after \d+ ?ms/", r'/"status":5\d\d/'),
    "few-hits": searches("Search, few hits", 10, "deadlock", "/declined|KeyError/"),
    "ids": log_rows.ids,
    "hits": searches("Search, many hits", 5, "voucher", r"/took=4\.\d+s/", "0 errors"),
    "non-ascii": searches("Search, not ASCII", 10, "ZÜRICH", "Москва", "MÜNCHEN"),
    "no-literal": searches(
        "Search, no literal",
        1,
        r"/\d{12}[g-z]/",
        r"/[a-z]{18,}\s/",
        "/^.{0,20}$/",
        r"/[a-z]+\d[a-z]+\s\W/",
    ),
    "floor": log_rows.floor,
    "no-index": log_rows.unindexed,
    "tail": log_rows.tail,
    "errors": log_rows.errors,
    "history": log_rows.history,
    "many-logs": log_rows.many_logs,
    "start": process_rows.start,
    "capture": process_rows.capture,
    "idle": process_rows.idle,
    "restart": turnaround_rows.restart,
    "verdict": turnaround_rows.verdict,
    "services": process_rows.crowd,
}
NAMES = [*GROUPS, "tools"]


def figure(value: float, unit: str = "s") -> str:
    if unit == "bytes":
        return f"{value:.0f} bytes"
    if unit == "%":
        return f"{value:.3f}%"
    value, unit = (value / 1e6, "MB") if unit == "B" else (value * 1e3, "ms")
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:#.3g} {unit}"


def print_cells(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", r"\|") for cell in cells), "|", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_cells(*titles)
    print("|---" * len(titles) + "|")


def print_row(row: Row) -> None:
    theirs = ratio = goal = ""
    if row.peer:
        theirs, ratio = figure(row.theirs, row.unit), f"{row.theirs / row.ours:.2f}x"
    if row.limit:
        goal = f"under {figure(row.limit, row.unit)}"
        goal += "" if row.ours < row.limit else ", **missed**"
    if row.goal:
        goal = f"{row.goal:g}x" + ("" if row.theirs / row.ours >= row.goal else ", **missed**")
    print_cells(row.work, figure(row.ours, row.unit), row.peer, theirs, ratio, goal)


def print_machine(seed: int) -> None:
    def version(program: str) -> str:
        return " ".join(time_command(program, "--version")[1].decode().split()[:2])

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"{version(ATLAS)}, {version(RG)}, Node.js {version('node')}; seed {seed}; "
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else os.uname().machine}; "
        f"load average {os.getloadavg()[0]:.1f} at the start."
    )


def report(setting: Setting, names: list[str]) -> None:
    print_machine(setting.seed)
    if groups := [GROUPS[name] for name in names if name in GROUPS]:
        print_heading("Work", "atlas", "Peer", "Its figure", "Ratio", "Goal")
    for group in groups:
        for row in group(setting):
            print_row(row)
    if "tools" in names:
        calls, commands = tool_rows.tools(setting)
        for table, titles in [
            (calls, ["Call", "Small, stdio", "Small, HTTP", "Large, stdio", "Large, HTTP"]),
            (commands, ["Command", "Small", "Large"]),
        ]:
            print_heading(*titles)
            for title, times in table:
                print_cells(title, *map(figure, times))
        print(f"\nA round trip through `cat` takes {figure(tool_rows.client_floor())}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="contrib/bench/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"default: {' '.join(NAMES)}")
    parser.add_argument("--seed", type=int, default=1, help="of the logs (default: 1)")
    args = parser.parse_args()
    if unknown := set(args.rows) - set(NAMES):
        parser.error(f"no row {unknown.pop()}; there are: {' '.join(NAMES)}")
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda caught, _frame: sys.exit(128 + caught))

    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="atlas-bench-") as scratch:
        # What the runners remember stays out of the user's own folders.
        os.environ.update(XDG_STATE_HOME=f"{scratch}/state", XDG_DATA_HOME=f"{scratch}/data")
        report(Setting(Path(scratch), args.seed), args.rows or NAMES)
    print(f"bench: took {time.monotonic() - began:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
