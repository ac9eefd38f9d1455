"""The scratch projects that the rows share."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from corpus import ERRORS, LOG_BYTES, Output, generate
from measure import configure, cpu_seconds, idle_service, stack, until


@dataclass
class Corpus:
    """A project, and the output that its logs hold."""

    root: Path
    output: Output

    def paths(self) -> list[Path]:
        return [self.root / f".logs/{service}.log" for service in ERRORS]


def wait_until_idle(pid: int) -> None:
    def is_idle() -> bool:
        before = cpu_seconds(pid)
        time.sleep(1.2)
        return cpu_seconds(pid) - before < 0.02

    until(is_idle)


@contextmanager
def printing(
    corpus: Corpus, copies: int = 1, others: Mapping[str, object] | None = None, **more: object
) -> Iterator[None]:
    """A runner that has captured and indexed the output, so many times over."""
    services = dict(others or {})
    for name, lines in corpus.output.lines.items():
        (corpus.root / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        command = f"cat {f'{name} ' * copies}; rm {name}; exec sleep 600"
        services[name] = {"command": command}
    # So much that no log is rotated before it has its full size.
    configure(corpus.root, services, logs={"max_size": "8G"}, **more)
    with stack(corpus.root) as runner:
        until(lambda: not any((corpus.root / name).exists() for name in ERRORS), 0.05)
        wait_until_idle(runner)
        # Or the kernel would write the logs out in the middle of a measurement.
        os.sync()
        yield


@dataclass
class Setting:
    scratch: Path
    seed: int

    def directory(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def project(self, services: int) -> Path:
        """A project of idle services."""
        root = self.directory()
        configure(root, {f"idle{number}": idle_service() for number in range(services)})
        return root

    def record(self, output: Output, copies: int = 1) -> Corpus:
        """Logs that our runner wrote. It has ended."""
        corpus = Corpus(self.directory(), output)
        with printing(corpus, copies):
            return corpus

    @cached_property
    def output(self) -> Output:
        return generate(LOG_BYTES, self.seed)

    @cached_property
    def large(self) -> Corpus:
        return self.record(self.output)
