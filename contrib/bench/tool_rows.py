"""Every dev-stack tool through both transports, and the commands, beside a live runner."""

import json
import statistics
import subprocess
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter

from clients import Client, Stdio, encode, http, stdio
from corpus import ERRORS, generate
from measure import ATLAS, alternate, expect, idle_service, running, until
from setting import Corpus, Setting, printing


@dataclass
class Call:
    tool: str
    sign: str  # of the right answer
    arguments: dict[str, object] = field(default_factory=dict)

    def title(self) -> str:
        return f"`{self.tool} {json.dumps(self.arguments)}`" if self.arguments else f"`{self.tool}`"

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
    Call("atlas_logs_search", "deadlock detected", {"query": "deadlock", "runs": 5}),
    Call("atlas_logs", '"status":404', {"where": "status>=400"}),
    Call("atlas_logs", "[stdout]", {"exclude": "/GET|SELECT/"}),
    Call("atlas_errors", "KeyError"),
    Call("atlas_check", "ok", {"service": "spare"}),
]
CHANGES = [
    Call("atlas_stop_service", '"queued": true', {"service": "spare"}),
    Call("atlas_start_service", "spare=running", {"service": "spare", "wait": True}),
    Call("atlas_restart_service", "spare=running", {"service": "spare", "wait": True}),
    Call("atlas_run_action", "exit code 0", {"action": "x", "wait": True}),
    Call("atlas_reload", "othing"),
    Call("atlas_request", "200", {"service": "site", "path": "/atlas.yaml"}),
    Call("atlas_send_input", "got hello", {"service": "prompt", "text": "hello"}),
]
WAIT = Call("atlas_wait_ready", "ready after")

# Each with a sign of the right answer.
COMMANDS = {
    "status": "running",
    "logs api": "api",
    "errors": "KeyError",
    "history": "spare",
    "check": "KeyError",
    "reload": "othing",
    "sandbox": "hidden",
    "init --print": "services",
    "hook claude-code": "",
}

OTHER_SERVICES: dict[str, dict[str, object]] = {
    "spare": idle_service(),
    "site": {"command": "exec python3 -m http.server -b 127.0.0.1 $PORT", "port": "auto"},
    "prompt": {"command": 'while read -r line; do echo "got $line"; done', "tty": True},
}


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


def time_command(root: Path, command: str) -> float:
    event = {"hook_event_name": "PostToolUse", "tool_name": "Edit", "cwd": str(root)}
    began = perf_counter()
    ended = subprocess.run(
        [ATLAS, *command.split()], cwd=root, input=json.dumps(event), capture_output=True, text=True
    )
    seconds, said = perf_counter() - began, ended.stdout + ended.stderr
    expect(COMMANDS[command] in said and ended.returncode < 2, f"atlas {command}: {said}")
    return seconds


def time_project(corpus: Corpus, services: int) -> list[list[float]]:
    """The tools by stdio and by HTTP, and the commands."""
    idle = range(services - len(ERRORS) - len(OTHER_SERVICES))
    others = OTHER_SERVICES | {f"idle{number}": idle_service() for number in idle}
    action = {"key": "x", "label": "Nothing", "command": "true"}
    root = corpus.root
    (root / "Procfile").write_text("web: python3 -m http.server $PORT\n")
    with (
        printing(corpus, 1, others, actions=[action], agents={"send_input": "allow"}),
        stdio(root) as piped,
        http(root) as posted,
    ):
        until(lambda: not piped.attempt("atlas_metrics", service="api").failed, 0.1)
        listed = json.loads(piped.exchange(encode("tools/list"))[1])["result"]["tools"]
        timed = {call.tool for call in [*READS, *CHANGES, WAIT]}
        expect({tool["name"] for tool in listed} == timed, "a tool is not measured")
        commands = [partial(time_command, root, command) for command in COMMANDS]
        return [*time_tools([piped, posted]), alternate(11, *commands)]


def client_floor() -> float:
    """A round trip through cat: what any figure here owes to the client and a pipe."""
    with running(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client, request = Stdio(process), encode("ping")
        return statistics.median(client.exchange(request)[0] for _ in range(201))


Table = list[tuple[str, list[float]]]


def tools(setting: Setting) -> tuple[Table, Table]:
    """Calls, on small by stdio and HTTP and then on large; and commands, on small and large."""
    small = time_project(Corpus(setting.directory(), generate(100_000, setting.seed)), 8)
    large = time_project(Corpus(setting.directory(), setting.output), 50)
    calls = zip([*READS, *CHANGES, WAIT], *small[:2], *large[:2], strict=True)
    commands = zip(COMMANDS, small[2], large[2], strict=True)
    return (
        [(call.title(), times) for call, *times in calls],
        [(f"`atlas {command}`", times) for command, *times in commands],
    )
