"""What the server and the runner cost, beside an SDK server and other runners."""

import fcntl
import json
import os
import subprocess
import time
import tty
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clients import encode, stdio
from corpus import LOG_BYTES, PREFIX_LEN, SECRET
from measure import (
    ATLAS,
    Row,
    alternate,
    configure,
    expect,
    family,
    idle_cpu,
    memory,
    running,
    stack,
    until,
)
from peers import dekit, supervisord
from setting import Setting

SERVERS = [(ATLAS, "mcp"), ("node", os.environ["SDK_SERVER"])]
END = b"the end of the output\n"

# It waits for a line from the gate, so that no start-up is timed.
PRODUCER = "echo up; read go < gate; cat payload; exec sleep 600"

# Until then the runner writes each sample of a new stack out at once.
SETTLING_S = 13
# All that an idle runner does recurs within this time, but for a look every five minutes.
IDLE_PERIOD_S = 30

LISTENER = (
    "exec python3 -c 'import os, signal, socket;"
    ' held = socket.create_server(("127.0.0.1", int(os.environ["PORT"]))); signal.pause()\''
)


def start(setting: Setting) -> Iterator[Row]:
    root = setting.project(4)
    with stack(root):
        status = (root / ".logs/.tui-status.json").read_text()
    # No runner, since it would share its pages with the server and so flatter it.
    # This process stands in for it, by its pid and by holding its lock.
    alive = json.loads(status) | {"pid": os.getpid()}
    (root / ".logs/.tui-status.json").write_text(json.dumps(alive))

    def first_reply(command: tuple[str, ...], sizes: list[float]) -> float:
        began = time.perf_counter()
        with stdio(root, command) as client:
            shaken = time.perf_counter() - began
            reply = client.call("atlas_status")
            sizes.append(memory(client.pid))
        expect(len(json.loads(reply.text)["services"]) == 4, reply.text)
        return shaken + reply.seconds

    ours: list[float] = []
    theirs: list[float] = []
    with open(root / ".logs/.tui.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print(os.getpid(), file=lock, flush=True)
        times = alternate(
            21, lambda: first_reply(SERVERS[0], ours), lambda: first_reply(SERVERS[1], theirs)
        )
    sizes = alternate(21, ours.pop, theirs.pop)
    yield Row("Spawn to the first `atlas_status` reply", times[0], "SDK server", times[1], 40)
    yield Row("Memory after that call", sizes[0], "SDK server", sizes[1], 20, "B")


def time_output(root: Path, log: Path) -> float:
    """Opens the gate, and waits for the payload's last line to be in the log."""

    def arrived() -> bool:
        with suppress(OSError), open(log, "rb") as file:
            file.seek(-len(END) - 1, os.SEEK_END)
            return file.read().replace(b"\r", b"").endswith(END)
        return False

    with open(root / "gate", "w") as gate:
        time.sleep(0.2)  # for whatever else the contender does as it starts
        began = time.perf_counter()
        gate.write("go\n")
    until(arrived)
    return time.perf_counter() - began


def capture_atlas(root: Path, payload: bytes, **keys: bool) -> float:
    service = {"command": PRODUCER, "ready_log": "^up$", "env": {"PAY_API_KEY": SECRET}}
    configure(root, {"loud": {**service, **keys}})
    logs = [root / ".logs/loud.prev.log", root / ".logs/loud.log"]
    with stack(root):
        seconds = time_output(root, logs[1])
        lines = b"".join(log.read_bytes() for log in logs if log.exists()).splitlines(True)
    masked = payload.replace(SECRET.encode(), b"[masked:PAY_API_KEY]")
    expect(b"".join(line[PREFIX_LEN:] for line in lines) == b"up\n" + masked, "the captured log")
    for log in logs:
        log.unlink(missing_ok=True)
    return seconds


def capture_pm2(root: Path, payload: bytes) -> float:
    home, log = root / "pm2", root / "pm2.log"
    home.mkdir(exist_ok=True)
    # With this file and variable, pm2 does not look for a newer version of itself.
    (home / "touch").touch()
    env = {**os.environ, "PM2_HOME": str(home), "PM2_DISABLE_VERSION_CHECK": "true"}

    def pm2(*args: str) -> None:
        subprocess.run(["pm2", *args], cwd=root, env=env, stdout=subprocess.DEVNULL, check=True)

    (root / "loud.sh").write_text(PRODUCER)
    try:
        pm2("start", "loud.sh", "--time", "--output", str(log))
        seconds = time_output(root, log)
    finally:
        pm2("kill")
    expect(log.stat().st_size > len(payload), "pm2's log is short")
    log.unlink()
    return seconds


def capture_dekit(root: Path, payload: bytes) -> float:
    log = root / "idle0.log"
    with dekit(root, 1, PRODUCER):
        seconds = time_output(root, log)
    expect(log.stat().st_size > len(payload), "dekit's log is short")
    log.unlink()
    return seconds


def capture_cat(root: Path, payload: bytes) -> float:
    log = root / "cat.log"
    command = ["sh", "-c", "read go < gate; cat payload | cat > cat.log"]
    with running(command, cwd=root):
        seconds = time_output(root, log)
    expect(log.stat().st_size == len(payload), "cat's copy is short")
    log.unlink()
    return seconds


def capture_terminal(root: Path, payload: bytes) -> float:
    """What the kernel's terminal alone takes: its output is read and dropped."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    began, left = time.perf_counter(), len(payload)
    with running(["cat", "payload"], cwd=root, stdout=theirs):
        while left > 0:
            left -= len(os.read(ours, 1 << 16))
        seconds = time.perf_counter() - began
    os.close(ours)
    os.close(theirs)
    return seconds


def capture(setting: Setting) -> Iterator[Row]:
    texts = []
    for path in setting.large.paths():
        with open(path, "rb") as log:
            lines = log.readlines(LOG_BYTES // 2)
        text = b"".join(line[PREFIX_LEN:] for line in lines)
        texts.append(text[: text.rindex(b"\n", 0, LOG_BYTES // 4) + 1])
    root, payload = setting.directory(), b"".join(texts) + END
    (root / "payload").write_bytes(payload)
    os.mkfifo(root / "gate")

    ours, piped, pm2, cat, terminal = alternate(
        5,
        lambda: capture_atlas(root, payload),
        lambda: capture_atlas(root, payload, tty=False),
        lambda: capture_pm2(root, payload),
        lambda: capture_cat(root, payload),
        lambda: capture_terminal(root, payload),
    )
    work = "Capture 47 MB of output, stamped and masked"
    yield Row(work, ours, "`pm2 --time`", pm2, 6)
    yield Row(work, ours, "dekit", capture_dekit(root, payload))
    yield Row(work, ours, "`cat` to a bare terminal", terminal)
    yield Row("The same with `tty: false`", piped, "`pm2 --time`", pm2, 20)
    yield Row("The same with `tty: false`", piped, "`cat | cat > file`", cat)


def idle(setting: Setting) -> Iterator[Row]:
    root, served = setting.project(10), setting.directory()
    configure(served, {f"web{n}": {"command": LISTENER, "port": "auto"} for n in range(10)})
    with (
        stack(root) as runner,
        supervisord(setting.directory(), 10) as old,
        dekit(setting.directory(), 10) as new,
    ):
        expect(len(family(runner)) == 12, "the runner should have a logger and ten keepers")
        time.sleep(2)
        # Before there is a second runner, with which this one would share pages.
        work, size = "Runner memory with 10 idle services", memory(runner)
        yield Row(work, size, "supervisord", memory(old), 4, "B")
        yield Row(work, size, "dekit", memory(new), unit="B")
        with stack(served) as watcher, stdio(served) as client:
            wait = {"until": "never", "timeout_s": 60}
            os.write(client.input, encode("tools/call", name="atlas_logs_follow", arguments=wait))
            time.sleep(SETTLING_S)
            ours, olds, news, watching, waiting = idle_cpu(
                runner, old, new, watcher, client.pid, seconds=IDLE_PERIOD_S
            )
    work = "Runner CPU with 10 idle services"
    yield Row(work, ours, "supervisord", olds, unit="%", limit=0.02)
    yield Row(work, ours, "dekit", news, unit="%")
    yield Row("The same, each with a `port` to watch", watching, unit="%")
    yield Row("Server CPU while a call waits", waiting, unit="%")


def crowd(setting: Setting) -> Iterator[Row]:
    root = setting.project(200)
    began = time.perf_counter()
    with stack(root) as runner:
        yield Row("200 services: start until all are ready", time.perf_counter() - began)
        with supervisord(setting.directory(), 200) as peer:
            yield Row(
                "200 services: runner memory", memory(runner), "supervisord", memory(peer), unit="B"
            )
            ours, theirs = idle_cpu(runner, peer)
            yield Row("200 services: idle CPU", ours, "supervisord", theirs, unit="%")
        with stdio(root) as client:

            def call(tool: str, sign: str, **arguments: object) -> float:
                reply = client.call(tool, **arguments)
                expect(reply.text.count(sign) == 200, f"{tool}: {reply.text}")
                return reply.seconds

            medians = alternate(
                21,
                lambda: call("atlas_status", '"state": "running"'),
                lambda: call("atlas_logs", "] up", lines=500),
                lambda: call("atlas_logs_search", "] up", query="/ up$/", limit=500),
            )
        for tool, seconds in zip(["status", "logs", "logs_search"], medians, strict=True):
            yield Row(f"200 services: `atlas_{tool}`", seconds)
        began = time.perf_counter()
    yield Row("200 services: stop", time.perf_counter() - began)
