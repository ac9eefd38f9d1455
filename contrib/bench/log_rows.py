"""Reading logs, beside ripgrep and tail, whose output also checks our answers."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from clients import Client, stdio
from corpus import with_errors
from measure import RG, Row, alternate, configure, expect, memory, time_command
from setting import Corpus, Setting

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


def check_hits(reply: str, reference: bytes) -> None:
    """The reply has to hold the newest of ripgrep's hits, under the same numbers."""
    found = re.findall(r"^.*?/(\w+)\.log:(\d+):(.*)", reference.decode(), re.MULTILINE)
    theirs = {(service, int(number)): line for service, number, line in found}
    ours = tagged(reply)
    expect(len(ours) == min(LIMIT, len(theirs)), f"{len(theirs)} hits, but: {reply}")
    for place, line in ours.items():
        expect(same_line(line, theirs.pop(place, "")), f"ripgrep has no {place} {line}")
    oldest = dict(sorted(ours, reverse=True))
    passed = [place for place in theirs if place[1] > oldest.get(place[0], place[1])]
    expect(not passed, f"{passed[:1]} is newer than some of: {reply}")


def first_call(root: Path, tool: str, replies: set[str], **arguments: object) -> float:
    with stdio(root) as client:
        reply = client.call(tool, **arguments)
    replies.add(reply.text)
    return reply.seconds


def search(corpus: Corpus, work: str, query: str, goal: float) -> Row:
    replies: set[str] = set()
    references: list[bytes] = []

    def theirs() -> float:
        seconds, output = ripgrep(query, corpus.paths())
        references[:] = [output]
        return seconds

    ours = partial(first_call, corpus.root, "atlas_logs_search", replies, query=query)
    medians = alternate(ROUNDS, ours, theirs)
    expect(len(replies) == 1, f"{query} gave different answers")
    check_hits(replies.pop(), references[0])
    return Row(f"{work}: `{query}`", medians[0], "`rg -in`", medians[1], goal)


def searches(work: str, goal: float, *queries: str) -> Callable[[Setting], Iterator[Row]]:
    return lambda setting: (search(setting.large, work, query, goal) for query in queries)


def ids(setting: Setting) -> Iterator[Row]:
    for service, key in ("api", r'"req":"([^"]+)'), ("worker", r"job=(\S+)"):
        lines = setting.output.lines[service]
        found = (re.search(key, line) for line in lines[len(lines) // 3 :])
        yield search(setting.large, "Search for an id", next(filter(None, found))[1], 10)


def floor(setting: Setting) -> Iterator[Row]:
    """What a first search costs that is not the search."""
    corpus = setting.large

    def after_a_pause() -> float:
        with stdio(corpus.root) as client:
            time.sleep(0.1)
            return client.call("atlas_logs_search", query="EADDRINUSE").seconds

    empty, paused, theirs = alternate(
        ROUNDS,
        partial(first_call, corpus.root, "atlas_config", set()),
        after_a_pause,
        lambda: ripgrep("EADDRINUSE", corpus.paths())[0],
    )
    yield Row("A first call that reads no log: `atlas_config`", empty)
    yield Row("Search 0.1 s after the handshake: `EADDRINUSE`", paused, "`rg -in`", theirs)


def unindexed(setting: Setting) -> Iterator[Row]:
    """Logs as another runner leaves them."""
    corpus = Corpus(setting.directory(), setting.output)
    configure(corpus.root, {})
    (corpus.root / ".logs").mkdir(mode=0o700)
    for path in setting.large.paths():
        shutil.copy2(path, corpus.root / ".logs")
    os.sync()
    for query in "EADDRINUSE", "/timeout|refused|denied|killed/", "voucher", r"/\d{12}[g-z]/":
        yield search(corpus, "Search with no index", query, 1)
    shutil.rmtree(corpus.root)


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


def time_errors(corpus: Corpus, share: str) -> Iterator[Row]:
    lines: set[str] = set()
    entries: set[str] = set()
    *ours, theirs = alternate(
        ROUNDS,
        partial(first_call, corpus.root, "atlas_logs", lines, level="error"),
        partial(first_call, corpus.root, "atlas_errors", set()),
        lambda: ripgrep(ALARMS, corpus.paths())[0],
    )
    planted, shown = corpus.output.error_lines, tagged(lines.pop()).keys()
    expect(shown <= planted and len(shown) == min(100, len(planted)), f"other errors: {shown}")
    first_call(corpus.root, "atlas_errors", entries, limit=200)
    counted = sum(map(int, re.findall(r"\bcount (\d+)", entries.pop())))
    expect(counted == corpus.output.errors, f"not {corpus.output.errors} errors, but {counted}")
    for work, seconds in zip(["`level: error`", "`atlas_errors`"], ours, strict=True):
        yield Row(f"{work}, {share}", seconds, f"`rg -in '{ALARMS[1:-1]}'`", theirs, 5)


def errors(setting: Setting) -> Iterator[Row]:
    yield from time_errors(setting.large, "40 errors")
    for share in 0.002, 0.03, 0.3:
        corpus = setting.record(with_errors(setting.output, share, setting.seed))
        yield from time_errors(corpus, f"{share * 100:g}% error lines")
        shutil.rmtree(corpus.root)


def evict(root: Path) -> None:
    for path in root.glob(".logs/**/*"):
        if path.is_file():
            with open(path) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def history(setting: Setting) -> Iterator[Row]:
    root = setting.record(setting.output, 11).root
    texts = [path for path in root.glob(".logs/**/*.log") if path.stem != "runner"]
    size = sum(path.stat().st_size for path in texts)

    def run(query: str, cached: bool) -> Row:
        replies: set[str] = set()
        counts: set[int] = set()

        def ours() -> float:
            if not cached:
                evict(root)
            return first_call(root, "atlas_logs_search", replies, query=query)

        def theirs() -> float:
            if not cached:
                evict(root)
            seconds, output = ripgrep(query, texts)
            counts.add(output.count(b"\n"))
            return seconds

        medians = alternate(5 if cached else 3, ours, theirs)
        found = {len(re.findall(r"^\[", reply, re.MULTILINE)) for reply in replies}
        expect(found == counts, f"{counts} hits, but: {replies}")
        work = f"Search {size / 1e9:.1f} GB of history, {'' if cached else 'not '}cached"
        return Row(f"{work}: `{query}`", medians[0], "`rg -in`", medians[1], 20)

    request = next(line for line in setting.output.lines["api"][5000:] if '"req"' in line)
    for cached in True, False:
        for query in "EADDRINUSE", request.split('"')[7]:
            yield run(query, cached)
    with stdio(root) as client:
        client.call("atlas_logs_search", query="EADDRINUSE")
        yield Row("Memory after that search", memory(client.pid), unit="B")
    indexes = sum(path.stat().st_size for path in root.glob(".logs/**/*.index"))
    yield Row("Size of the indexes, beside the text", 100 * indexes / size, unit="%")
    shutil.rmtree(root)


def many_logs(setting: Setting) -> Iterator[Row]:
    """Time should grow eightfold."""
    for count in 250, 2000:
        root = setting.project(0)
        (root / ".logs").mkdir(mode=0o700)
        with open(setting.large.paths()[0], "rb") as log:
            for number in range(count):
                (root / f".logs/s{number}.log").write_bytes(b"".join(log.readlines(10_000)))
        for query in "EADDRINUSE", "voucher":
            call = partial(first_call, root, "atlas_logs_search", set(), query=query)
            yield Row(f"Search {count} logs of 10 kB: `{query}`", alternate(ROUNDS, call)[0])
