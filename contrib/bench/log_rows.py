"""Reading logs, beside ripgrep and tail, whose output also checks our answers."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from clients import Client, stdio
from corpus import ERRORS, ERRORS_PER_LOG, Corpus, Writer, stamp
from measure import RG, Row, alternate, configure, expect, memory, time_command
from setting import Setting

ROUNDS = 9
LIMIT = 50
ALARMS = "/error|fatal|panic/"

Lines = dict[tuple[str, int], str]


def tagged(text: str) -> Lines:
    found = re.findall(r"^\[([^:\]]+):(\d+)\] (.*)", text, re.MULTILINE)
    return {(service, int(number)): line for service, number, line in found}


def same_line(ours: str, raw: str) -> bool:
    pieces = ours.removesuffix("… [clipped]").rstrip().split("[masked]")
    return ours == raw or (
        pieces != [ours] and re.match(".+".join(map(re.escape, pieces)), raw) is not None
    )


def ripgrep(query: str, paths: list[Path]) -> tuple[float, bytes]:
    pattern = ["-e", query[1:-1]] if query.startswith("/") else ["-F", "-e", query]
    return time_command(RG, "--no-config", "-inH", *pattern, *paths)


def check_hits(corpus: Corpus, reply: str, reference: bytes) -> None:
    """The reply has to hold the newest of ripgrep's hits, under the same numbers."""
    found = re.findall(r"^.*?/(\w+)\.log:(\d+):(.*)", reference.decode(), re.MULTILINE)
    theirs = {(service, int(number)): line for service, number, line in found}
    ours = tagged(reply)
    expect(len(ours) == min(LIMIT, len(theirs)), f"{len(theirs)} hits, but: {reply}")
    for place, line in ours.items():
        expect(same_line(line, theirs.pop(place, "")), f"ripgrep has no {place} {line}")
    if theirs:
        newest_left = max(map(corpus.age_order, {line[:8] for line in theirs.values()}))
        expect(min(map(corpus.age_order, ours.values())) >= newest_left, f"not newest: {reply}")


def search(
    corpus: Corpus,
    work: str,
    query: str,
    goal: float,
    ask: Callable[[str], tuple[float, str]] | None = None,
    paths: list[Path] | None = None,
    rounds: int = ROUNDS,
) -> Row:
    """Without ask, each call is the first of a fresh server."""
    replies: list[str] = []
    references: list[bytes] = []

    def first_call(query: str) -> tuple[float, str]:
        with stdio(corpus.directory.parent) as client:
            return ask_search(client, query)

    def ours() -> float:
        seconds, text = (ask or first_call)(query)
        replies.append(text)
        return seconds

    def theirs() -> float:
        seconds, output = ripgrep(query, paths or corpus.paths())
        references[:] = [output]
        return seconds

    medians = alternate(rounds, ours, theirs)
    check_hits(corpus, replies[-1], references[0])
    expect(ask is not None or len(set(replies)) == 1, f"{query} gave different answers")
    return Row(f"{work}: `{query}`", medians[0], "`rg -in`", medians[1], goal)


def ask_search(client: Client, query: str) -> tuple[float, str]:
    reply = client.call("atlas_logs_search", query=query)
    return reply.seconds, reply.text


def searches(work: str, goal: float, *queries: str) -> Callable[[Setting], Iterator[Row]]:
    return lambda setting: (search(setting.large, work, query, goal) for query in queries)


@contextmanager
def growing(corpus: Corpus) -> Iterator[Callable[[], None]]:
    """Gives a function that adds 100 lines to each log. They are cut off afterwards."""
    sizes = {path: path.stat().st_size for path in corpus.paths()}
    writer = Writer("growth")

    def grow() -> None:
        now = stamp(time.time())
        for path in sizes:
            with open(path, "a", encoding="utf-8") as log:
                log.writelines(
                    f"{now} [stdout] {getattr(writer, path.stem)()}\n" for _ in range(100)
                )

    try:
        yield grow
    finally:
        for path, size in sizes.items():
            os.truncate(path, size)


def repeated(setting: Setting) -> Iterator[Row]:
    corpus = setting.large
    with growing(corpus) as grow, stdio(corpus.directory.parent) as client:

        def ask(query: str) -> tuple[float, str]:
            grow()
            return ask_search(client, query)

        for query in "ECONNREFUSED", "/deadlock|declined/", "voucher":
            ask(query)
            yield search(corpus, "Search again as the logs grow", query, 20, ask)


def tail(setting: Setting) -> Iterator[Row]:
    path = setting.large.paths()[0]
    command = ("tail", "-n", "100", path)
    first = path.read_bytes().count(b"\n") - 99
    theirs = dict(enumerate(time_command(*command)[1].decode().splitlines(), first))

    def ours(client: Client) -> float:
        reply = client.call("atlas_logs", service=path.stem)
        lines = {number: line for (_, number), line in tagged(reply.text).items()}
        expect(lines.keys() == theirs.keys(), f"not the last 100 lines: {reply.text}")
        expect(all(same_line(lines[n], theirs[n]) for n in lines), f"other text: {reply.text}")
        return reply.seconds

    with stdio(path.parent.parent) as client:
        medians = alternate(101, partial(ours, client), lambda: time_command(*command)[0])
    yield Row("`atlas_logs`, 100 lines, repeated", medians[0], "`tail -n 100`", medians[1], 2)


def errors(setting: Setting) -> Iterator[Row]:
    corpus = setting.large

    def by_level() -> float:
        with stdio(corpus.directory.parent) as client:
            reply = client.call("atlas_logs", level="error")
        expect(tagged(reply.text).keys() == corpus.error_lines, f"other errors: {reply.text}")
        return reply.seconds

    def grouped() -> float:
        with stdio(corpus.directory.parent) as client:
            reply = client.call("atlas_errors")
        counts = re.findall(r"\bcount (\d+)", reply.text)
        expect(counts == [str(ERRORS_PER_LOG)] * len(ERRORS), f"other errors: {reply.text}")
        return reply.seconds

    *ours, theirs = alternate(ROUNDS, by_level, grouped, lambda: ripgrep(ALARMS, corpus.paths())[0])
    for work, seconds in zip(["`atlas_logs`, `level: error`", "`atlas_errors`"], ours, strict=True):
        yield Row(f"{work}, first call", seconds, f"`rg -in '{ALARMS[1:-1]}'`", theirs, 1)


def volume(setting: Setting) -> Iterator[Row]:
    """Time should grow tenfold, and memory not at all."""
    root = setting.directory()
    configure(root, {})
    tenfold = Corpus(root / ".logs", setting.large.began, set())
    tenfold.directory.mkdir(mode=0o700)
    copies = [
        Path(shutil.copy(path, tenfold.directory / f"{path.stem}{copy}.log"))
        for copy in range(10)
        for path in setting.large.paths()
    ]
    for corpus, paths, size in (setting.large, None, "190 MB"), (tenfold, copies, "1.9 GB"):
        yield search(corpus, f"Search {size}", "EADDRINUSE", 2, paths=paths, rounds=3)
        with stdio(corpus.directory.parent) as client:
            ask_search(client, "EADDRINUSE")
            yield Row(f"Memory after searching {size}", memory(client.pid), unit="B")
    shutil.rmtree(root)
