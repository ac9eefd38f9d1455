"""What the kernel refuses each process, and the rules for files on a shared machine."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import needs
import pytest
from harness import ATLAS, SANITIZED, children, descendants, descriptors, named, until

NOT_FOR_PARSERS = [
    "open .env",
    "stat .env",
    "write a file",
    "delete a file",
    "reach a unix socket",
    "reach a TCP port",
    "execute a program",
    "fork",
    "signal a process",
]
NOT_WITH_A_SOCKET = [*NOT_FOR_PARSERS, "map new code", "connect a socket", "send to an address"]
NOT_FOR_BROKERS = ["write a file", "delete a file", "signal a process"]
KERNEL_REFUSES = {
    "front on stdio": NOT_WITH_A_SOCKET,
    "front on HTTP": NOT_WITH_A_SOCKET,
    "reader": [*NOT_FOR_PARSERS, "write to that log"],
    "control": [*NOT_FOR_PARSERS, "map new code"],
    "engine": NOT_WITH_A_SOCKET,
    "request": NOT_WITH_A_SOCKET,
    "logger": ["reach a unix socket", "reach a TCP port", "execute a program", "fork"],
    "dashboard, and commands that show logs": ["write a file", "execute a program", "fork"],
    "engine's broker": [*NOT_FOR_BROKERS, "reach a unix socket"],
    "resolver": [*NOT_FOR_BROKERS, "execute a program", "fork"],
    "reader's broker": [*NOT_FOR_BROKERS, "reach a unix socket", "reach a TCP port"],
    "control's broker": [*NOT_FOR_BROKERS, "reach a TCP port"],
}
BROKER_REFUSES = {
    "reader": ["be handed .env", "be handed atlas.sock"],
    "control": ["be handed .env", "be handed a log"],
    "engine": ["be handed .env", "be handed a log", "be handed atlas.sock"],
}

# The first call of each process asks for the kernel's Landlock version.
KERNELS = {
    "this kernel": None,
    "no Landlock": "landlock_create_ruleset:error=ENOSYS:syscall=getpid",
    "Landlock 2": "landlock_create_ruleset:retval=2:when=1:syscall=getpid",
}

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")


def run_on(injection, project, *args, text=""):
    """Run atlas on a kernel that answers some system calls as the injection says."""
    strace = []
    if injection:
        strace = [needs.program("strace"), "-fqq", "-o", os.devnull, "-e", f"inject={injection}"]
    env = os.environ | {"HOME": str(project.root), "CODEX_HOME": "", "CLAUDE_CONFIG_DIR": ""}
    command = [*strace, ATLAS, *args]
    return subprocess.run(
        command, cwd=project.root, env=env, input=text, capture_output=True, text=True, timeout=100
    )


def call(tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return (
        json.dumps({"jsonrpc": "2.0", "id": tool, "method": "tools/call", "params": params}) + "\n"
    )


@pytest.mark.parametrize("kernel", KERNELS)
def test_each_process_is_refused_what_it_may_not_do(project, kernel):
    project.configure({"api": "true"})
    done = run_on(KERNELS[kernel], project, "doctor")
    assert done.returncode == 0, done.stdout
    assert ("no Landlock" in done.stdout) == (kernel == "no Landlock") or kernel == "this kernel"
    sections = dict(re.findall(r"^sandbox: (.*)\n((?:  .*\n)+)", done.stdout, re.M))
    assert sections.keys() == KERNEL_REFUSES.keys()
    for refuser, table in [("kernel", KERNEL_REFUSES), ("broker", BROKER_REFUSES)]:
        for process, attempts in table.items():
            for attempt in attempts:
                assert re.search(f"ok +{attempt} +refused by the {refuser}", sections[process])


def test_the_self_test_notices_a_missing_sandbox(project):
    project.configure({"api": "true"})
    done = run_on("seccomp,prctl,landlock_restrict_self:retval=0", project, "doctor")
    assert done.returncode == 1
    assert re.search("FAULT +open .env +allowed", done.stdout)


@pytest.mark.parametrize("kernel", KERNELS)
def test_tools_work(project, other, kernel):
    project.configure({"api": "true"})
    project.write(".logs/api.log", "10:00:00 [stdout] hello\n")
    calls = [call("atlas_status"), call("atlas_config"), call("atlas_logs_search", query="/h.l+o/")]
    calls.append(call("atlas_stop_service", service="api"))
    done = run_on(KERNELS[kernel], project, "mcp", text="".join(calls))
    assert [json.loads(line)["result"]["isError"] for line in done.stdout.splitlines()] == [
        False
    ] * 4


@pytest.mark.parametrize(
    "injection", ["seccomp,prctl:error=EINVAL", "seccomp:error=ENOMEM:when=2+"]
)
def test_no_service_without_the_filter(project, injection):
    done = run_on(injection, project, "mcp", text=call("atlas_status"))
    assert (done.returncode, done.stdout) == (1, "")
    assert "refusing to serve" in done.stderr


def test_live_processes_are_confined_and_hold_nothing_else(project, serve, other):
    with project.write(".env", "").open() as inherited:
        mcp = serve(env={"SOME_TOKEN": "made-up-1234"}, pass_fds=[inherited.fileno()])
    mcp.text("atlas_stop_service", service="api")
    mcp.text("atlas_status")
    front = mcp.process.pid
    for pid in [front, *descendants(front)]:
        status = Path(f"/proc/{pid}/status").read_text()
        assert "Seccomp:\t2" in status and "NoNewPrivs:\t1" in status
        assert inherited.name not in descriptors(pid)
        assert b"made-up-1234" not in Path(f"/proc/{pid}/environ").read_bytes()
        is_broker = pid in children(front)
        assert (str(project.root) in descriptors(pid)) == is_broker
    client_streams = {os.readlink(f"/proc/{front}/fd/{fd}") for fd in range(3)}
    for pid in descendants(front):
        assert not client_streams & set(descriptors(pid))


@pytest.mark.skipif(
    Path("/proc/sys/kernel/randomize_va_space").read_text() == "0\n", reason="needs ASLR"
)
def test_each_worker_has_its_own_address_layout(mcp, other):
    def stack_of(pid):
        return re.search(r"-(\w+) .*\[stack\]", Path(f"/proc/{pid}/maps").read_text())[1]

    front = mcp.process.pid
    mcp.text("atlas_stop_service", service="api")
    stacks = [stack_of(front), stack_of(named(front, "atlas-control"))]
    for _ in range(2):
        mcp.text("atlas_status")
        reader = named(front, "atlas-reader")
        stacks.append(stack_of(reader))
        os.kill(reader, signal.SIGKILL)
        until(lambda pid=reader: not os.path.exists(f"/proc/{pid}"))
    assert len(set(stacks)) == 4


@pytest.mark.skipif(SANITIZED, reason="sanitizers bring their own libraries")
def test_the_executable_is_hardened_and_small():
    elf = subprocess.check_output([needs.program("readelf"), "-Wdls", ATLAS], text=True)
    linked = set(re.findall(r"NEEDED.*\[(?:lib|(?=ld))([a-z0-9]+)", elf))
    assert linked <= {"c", "ld", "event", "jansson", "yaml", "pcre2", "seccomp"}
    for sign in ["NOW PIE", "GNU_RELRO", "__stack_chk_fail"]:
        assert sign in elf


@pytest.mark.parametrize("kind", ["symlink", "hard link", "fifo"])
@pytest.mark.parametrize("name", ["api.log", ".tui-status.json"])
def test_only_plain_files_are_opened_in_logs(project, mcp, kind, name):
    secret = project.write(".env", '{"pid": 1, "x": "kept-from-agents"}\n')
    project.logs.mkdir()
    makers = {"symlink": os.symlink, "hard link": os.link, "fifo": lambda _, path: os.mkfifo(path)}
    makers[kind](secret, project.logs / name)
    for tool, args in [("atlas_logs", {}), ("atlas_logs", {"service": "api"})]:
        assert "kept-from" not in json.dumps(mcp.result(tool, **args))
    assert "status file" in mcp.json("atlas_status")["reason"]
    assert "heartbeat" not in mcp.text("atlas_status")


def test_linked_logs_and_config_are_followed(project, serve, tmp_path):
    (tmp_path / "disk/logs").mkdir(parents=True)
    (tmp_path / "disk/logs/api.log").write_text("10:00:00 [stdout] hello\n")
    (tmp_path / "disk/team.yml").write_text("name: team\nservices:\n")
    project.logs.symlink_to(tmp_path / "disk/logs")
    (project.root / "atlas.yaml").symlink_to(tmp_path / "disk/team.yml")
    mcp = serve()
    assert "hello" in mcp.text("atlas_logs")
    assert mcp.json("atlas_config")["project"] == "team"


def test_a_config_may_not_link_to_a_secret(project, mcp):
    (project.root / "atlas.yaml").symlink_to(project.write(".env", "name: kept\nservices:\n"))
    assert "not .yaml or .yml" in mcp.error("atlas_config")


@as_root
@pytest.mark.parametrize("theirs", [".logs", "elsewhere"])
def test_a_strangers_link_to_logs_is_not_followed(project, mcp, theirs):
    project.write("elsewhere/api.log", "10:00:00 [stdout] hello\n")
    project.logs.symlink_to("elsewhere")
    os.lchown(project.root / theirs, 54321, 54321)
    assert "belongs to another user" in mcp.error("atlas_logs", service="api")


@as_root
def test_a_strangers_socket_is_not_used(project, mcp, other):
    os.chown(project.logs / "atlas.sock", 54321, 54321)
    assert "not a socket of this user's" in mcp.error("atlas_stop_service", service="api")
    assert other.requests == []
