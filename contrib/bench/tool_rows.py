"""Every dev-stack tool, repeated on a live server, through both transports."""

import json
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from clients import Client, Stdio, encode, http, stdio
from corpus import ERRORS, generate
from measure import alternate, expect, running, until
from setting import Corpus, Setting, printing


@dataclass
class Call:
    tool: str
    sign: str  # of the right answer
    arguments: dict[str, object] = field(default_factory=dict)

    def time(self, client: Client) -> float:
        reply = client.call(self.tool, **self.arguments)
        expect(self.sign in reply.text, f"{self.tool} {self.arguments}: {reply.text}")
        return reply.seconds


READS = [
    Call("atlas_status", '"running": true'),
    Call("atlas_config", '"project": "shop"'),
    Call("atlas_metrics", '"rss_bytes"', {"service": "api"}),
    Call("atlas_logs", "[api:", {"service": "api"}),
    Call("atlas_logs", "[stdout]"),
    Call("atlas_logs", "deadlock detected", {"level": "error"}),
    Call("atlas_logs_search", "deadlock detected", {"query": "deadlock"}),
    Call("atlas_logs_follow", "cursor"),
    Call("atlas_errors", "KeyError"),
]
CHANGES = [
    Call("atlas_stop_service", '"queued": true', {"service": "spare"}),
    Call("atlas_start_service", "spare=running", {"service": "spare", "wait": True}),
    Call("atlas_restart_service", "spare=running", {"service": "spare", "wait": True}),
    Call("atlas_run_action", "exit code 0", {"action": "x", "wait": True}),
]
WAIT = Call("atlas_wait_ready", "ready after")


def time_tools(clients: list[Client]) -> list[list[float]]:
    """For each client, a median for each call."""
    reads = [alternate(31, *(partial(call.time, client) for client in clients)) for call in READS]
    # Each of these undoes what the one before did, so they go round together.
    changes = alternate(11, *(partial(call.time, client) for client in clients for call in CHANGES))
    return [
        [
            *(medians[index] for medians in reads),
            *changes[index * len(CHANGES) : (index + 1) * len(CHANGES)],
            WAIT.time(client),
        ]
        for index, client in enumerate(clients)
    ]


def time_project(corpus: Corpus, services: int) -> list[list[float]]:
    others = ("spare", *(f"idle{number}" for number in range(services - len(ERRORS) - 1)))
    action = {"key": "x", "label": "Nothing", "command": "true"}
    root = corpus.root
    with printing(corpus, 1, others, actions=[action]), stdio(root) as piped, http(root) as posted:
        until(lambda: not piped.attempt("atlas_metrics", service="api").failed, 0.1)
        listed = json.loads(piped.exchange(encode("tools/list"))[1])["result"]["tools"]
        timed = {call.tool for call in [*READS, *CHANGES, WAIT]}
        expect({tool["name"] for tool in listed} == timed, "a tool is not measured")
        return time_tools([piped, posted])


def client_floor() -> float:
    """A round trip through cat: what any figure here owes to the client and a pipe."""
    with running(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client, request = Stdio(process), encode("ping")
        return statistics.median(client.exchange(request)[0] for _ in range(201))


def tools(setting: Setting) -> Iterator[tuple[str, list[float]]]:
    """Each call, with its time on small by stdio and HTTP, then on large."""
    columns = [
        *time_project(Corpus(setting.directory(), generate(100_000, setting.seed)), 5),
        *time_project(Corpus(setting.directory(), setting.output), 50),
    ]
    for call, *times in zip([*READS, *CHANGES, WAIT], *columns, strict=True):
        arguments = f" {json.dumps(call.arguments)}" if call.arguments else ""
        yield f"`{call.tool}{arguments}`", times
