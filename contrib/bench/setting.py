"""The scratch projects that the rows share."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from corpus import ERRORS, LOG_BYTES, Corpus, generate
from measure import configure, idle_service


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

    def corpus(self, size: int) -> Corpus:
        """Logs in a project that does not run."""
        root = self.directory()
        configure(root, dict.fromkeys(ERRORS, idle_service()))
        corpus = generate(root / ".logs", size, self.seed)
        # Or the kernel would write them out in the middle of a measurement.
        for path in corpus.paths():
            with open(path) as log:
                os.fsync(log)
        return corpus

    @cached_property
    def large(self) -> Corpus:
        return self.corpus(LOG_BYTES)

    @cached_property
    def small(self) -> Corpus:
        return self.corpus(100_000)
