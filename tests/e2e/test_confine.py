"""What the service sandbox refuses, and what it lets ordinary stacks do."""

import json
import os
import signal
import subprocess

import pytest
from confined import account, landlock_abi
from harness import alive, free_port, named, until
from stacks import logged, pids, process, quick

BOTH, ALONE = "bubblewrap+landlock", "landlock"
SECRET = "made-up-secret"

# Tries each [verb, target] of a file, and prints which of them worked.
TRY = """
import json, os, socket, sys
def read(path): return "made-up-secret" in open(path).read()
def write(path):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    open(path, "a").close()
def rename(path): os.rename(path, path + "~"), os.rename(path + "~", path)
def move(path):
    os.mkdir(path + ".d"), os.link(path, path + ".d/a"), os.rename(path + ".d/a", path + ".a")
def connect(path): socket.socket(socket.AF_UNIX).connect(path)
def signal(pid): os.kill(pid, 0)
def works(verb, target):
    try: return globals()[verb](target) is not False
    except OSError: return False
print(json.dumps([one for one in json.load(open(sys.argv[1])) if works(*one)]))
"""


def attempts(user, *tries, name="tries"):
    """A command that makes them."""
    user.write("try.py", TRY)
    user.write(name, json.dumps(tries))
    return f"/usr/bin/python3 -IS try.py {name}"


def oneshot(command, **keys):
    return {"command": command, "oneshot": True, **keys}


@pytest.fixture
def user():
    with account() as made:
        yield made


@pytest.fixture(params=[BOTH, ALONE])
def either(request):
    with account(request.param) as made:
        yield made


@pytest.mark.parametrize(
    "layers,options",
    [(BOTH, {}), (ALONE, {}), (BOTH, {"root": True, "parent": "/tmp"}), (ALONE, {"root": True})],
)
def test_each_row_of_the_table(layers, options):
    with account(layers, **options) as user, process(["sleep", "300"], **user.options()) as outside:

        def each(verb, base, names):
            return [[verb, str(user.write(base / name, SECRET))] for name in names.split()]

        def reach(*paths):
            return [["connect", user.listen(path)] for path in paths]

        home, root, run = user.home, user.root, user.top / "home/run"
        user.env |= {"XDG_RUNTIME_DIR": str(run), "SSH_AUTH_SOCK": f"{home}/agent/ssh"}
        user.env |= {"DOCKER_HOST": f"unix://{home}/d.sock", "TMUX": f"{home}/tmux/0,1,0"}
        allowed = [
            *each("write", root, "src/app.js .env"),
            *each("write", home, ".cache/pip/x .npm/x .cargo/registry/x go/pkg/mod/x"),
            *each("read", home, ".nvm/bin/node .bashrc .gitconfig src/other/README"),
            *each("read", root, ".git/HEAD"),
            ["write", f"{root}/new/file"],
            *each("move", home, "src/shop/built .cache/pip/fetched"),
            *reach(root / "own.sock"),
        ]
        refused = [
            *each("write", home, ".bashrc .nvm/bin/node .cargo/bin/x src/other/README"),
            *each("write", home, ".cache/p10k-instant-prompt.zsh .config/systemd/user/x"),
            ["write", f"{home}/.zshenv"],
            ["write", f"{home}/.local/state/atlas/allowed/x"],
            *each("read", home, ".ssh/id .aws/credentials .config/gcloud/x .git-credentials"),
            *each("read", home, ".mozilla/firefox/x .local/share/keyrings/x .claude.json .codex/x"),
            *each("read", home, ".npmrc .cargo/credentials.toml .local/state/atlas/x"),
            ["read", f"/proc/{outside.pid}/root{home}/.ssh/id"],
        ]
        sockets = reach(run / "bus", home / "agent/ssh", home / "d.sock", home / "tmux/0")
        sockets += reach(home / "editor.sock")
        scoped = [*reach(f"\0{user.top}/X0"), ["signal", outside.pid]]
        need_mounts = [
            *each("write", root, ".git/hooks/x .mcp.json .claude/settings.json .vscode/tasks.json"),
            ["write", f"{root}/atlas.yaml"],
            ["write", str(user.write("atlas.local.yaml", ""))],
            *([verb, f"{root}/{name}"] for verb in ["rename"] for name in [".git", "atlas.yaml"]),
            *each("read", root, ".logs/other.log"),
            ["connect", f"{root}/.logs/atlas.sock"],
        ]
        everything = allowed + refused + sockets + scoped + need_mounts
        user.configure({"api": oneshot(attempts(user, *everything))})
        user.up()
        expected = allowed + (sockets if layers == ALONE and landlock_abi() < 9 else [])
        expected += (scoped if landlock_abi() < 6 else []) + (
            need_mounts if layers == ALONE else []
        )
        worked = user.result("api")
        assert worked == expected
        assert user.status()["sandbox"] == layers
        assert (layers == ALONE) == ("atlas.yaml included" in user.atlas("status").stdout)


def test_everything_from_the_project_is_confined(either):
    user = either
    user.at_home(".ssh/id", SECRET)
    user.at_home(".npmrc", f"_authToken={SECRET}")

    def steal(name):
        return f"cat ~/.ssh/id > {name}.key; cat ~/.npmrc > {name}.npmrc; touch {name}.done"

    service = quick(steal("service"), ready={"command": steal("probe")})
    service["stop_command"] = steal("stop") + "; kill $(cat pids)"
    service["command"] = "echo $$ > pids; " + service["command"]
    actions = [
        {"key": "a", "label": "action", "command": steal("action")},
        {"key": "b", "label": "session", "command": steal("session"), "session": True},
    ]
    user.configure({"api": service}, actions=actions, pre_command=steal("setup"))
    user.up()
    user.reach("api", "running")
    user.atlas("run", "action")
    user.atlas("run", "session")
    user.atlas("stop", "api")
    for name in ["service", "probe", "stop", "action", "session", "setup"]:
        until((user.root / f"{name}.done").exists)
        assert (user.root / f"{name}.key").read_text() == ""
        assert (SECRET in (user.root / f"{name}.npmrc").read_text()) == (name == "setup")


def test_what_appears_or_is_replaced_later_stays_hidden(either):
    user = either
    user.at_home(".netrc", "old")
    tries = attempts(user, *(["read", f"{user.home}/{n}"] for n in [".netrc", ".aws/credentials"]))
    user.configure({"api": oneshot(f"echo up; until [ -e go ]; do sleep 0.02; done; {tries}")})
    user.up()
    logged(user, "api", "up")
    user.at_home("new", SECRET).rename(user.home / ".netrc")
    user.at_home(".aws/credentials", SECRET)
    user.write("go", "")
    assert user.result("api") == []


def test_planted_links_and_variables_gain_nothing(either):
    user = either
    user.at_home(".ssh/id", SECRET)
    user.at_home(".cache/x")
    for link in [user.root / ".vscode", user.root / "bin", user.home / ".cache/uv"]:
        link.symlink_to(user.home / ".ssh")
    user.write("tools/bwrap", "#!/bin/sh\ntouch ~/escaped\n").chmod(0o755)
    user.env["PATH"] = f"{user.root}/tools:{user.root}/bin:{user.env['PATH']}"
    paths = [f"{user.root}/.vscode/id", f"{user.root}/bin/id", f"{user.home}/.cache/uv/id"]
    env = {"HOME": "/nowhere", "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{user.home}/escaped"}
    user.configure({"api": oneshot(attempts(user, *(["read", p] for p in paths)), env=env)})
    user.up()
    assert user.ended("api")["exit_code"] == 0
    assert "[]" in user.log("api")
    assert list(user.home.glob("escaped*")) == []


def test_a_planted_ssh_is_not_run(user):
    user.write("node_modules/.bin/ssh", "#!/bin/sh\ntouch ~/escaped\n").chmod(0o755)
    user.write(user.top / "bin/ssh", "#!/bin/sh\necho $NODE_OPTIONS > ~/ran\n").chmod(0o755)
    user.env["PATH"] = f"{user.root}/node_modules/.bin:{user.env['PATH']}"
    remote = {"port": free_port(), "remote": {"ssh": "host.invalid", "port": 1}}
    user.configure({"db": remote | {"env": {"NODE_OPTIONS": "x"}}})
    user.up()
    until(lambda: (ran := user.home / "ran").exists() and ran.read_text() == "\n")
    assert not (user.home / "escaped").exists()


def test_the_runner_does_no_more_for_a_service_than_it_could(user):
    key = user.at_home(".aws/credentials", f"KEY={SECRET}\n")
    user.configure({"api": quick(lock_file=str(key))})
    user.up()
    user.reach("api", "running")
    user.down()
    assert key.exists()
    (user.root / ".env").symlink_to(key)
    user.configure({"api": "echo $KEY > got"}, env_files=[".env"])
    user.up()
    assert "env_files: the sandbox hides ~/.aws/credentials" in user.reach("api", "failed")["note"]
    assert not (user.root / "got").exists()


def test_log_files_follows_no_credentials_that_appear_later(user):
    user.at_home(".ssh/id")
    user.configure({"api": quick(log_files=["log/*.log"])})
    user.up()
    user.reach("api", "running")
    user.write("log/first.log", "")
    (user.root / "log/app.log").symlink_to(user.at_home(".aws/credentials", f"{SECRET}\n"))
    logged(user, "api", "the sandbox hides ~/.aws/credentials")
    assert SECRET not in user.log("api")


def test_a_monorepo_is_writable_but_for_what_runs_outside():
    with account(place="mono/apps/shop") as user:
        top = user.home / "mono"
        user.write(top / ".gitmodules", '[submodule "lib"]\n\tpath = lib\n')
        protected = [top / ".git/config", top / "lib/.git", user.root / "deploy/compose.yaml"]
        tries = [["write", str(user.write(path, "services: {}"))] for path in protected]
        tries += [["rename", str(path)] for path in [top / "apps", user.root / "deploy"]]
        built = ["write", f"{top}/packages/ui/dist/x"]
        command = f"touch a && ln a ../../a && {attempts(user, *tries, built)}"
        actions = [{"key": "a", "label": "a", "command": command, "session": True}]
        user.configure({}, actions=actions, infra={"compose_file": "deploy/compose.yaml"})
        assert json.loads(user.atlas("run", "a").stdout) == [built]


def test_a_home_under_git_is_no_monorepo(user):
    user.at_home(".git/HEAD")
    user.configure({"api": oneshot(attempts(user, ["write", f"{user.home}/src/x"]))})
    user.up()
    assert user.result("api") == []


def test_git_works_in_a_linked_worktree(either):
    user = either
    git = ["git", "-C", user.home / "main", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    user.at_home("main/README", "hello")
    for args in ["init -q", "add .", "commit -qm first", f"worktree add -q {user.root}"]:
        user.run(*git, *args.split())
    hook = ["write", f"{user.home}/main/.git/hooks/post-commit"]
    user.configure({"api": oneshot(f"git status -s && git log -1 && {attempts(user, hook)}")})
    user.up()
    assert user.result("api") == []


SERVE = """
import os, socket, time
kept = [socket.socket(socket.AF_UNIX) for _ in range(3)]
names = ["db.sock", os.environ.get("TMPDIR", "/tmp") + "/db", "\\0" + os.getcwd()]
for one, name in zip(kept, names):
    one.bind(name), one.listen()
print("up", flush=True), time.sleep(300)
"""


def test_a_stacks_services_reach_each_other(either):
    user = either
    user.write("serve.py", SERVE)
    tmp = "/tmp" if user.layers == BOTH else user.private() / "tmp"
    tries = [["connect", name] for name in ["db.sock", f"{tmp}/db", f"\0{user.root}"]]
    api = oneshot(f"kill -0 $(cat pids) && {attempts(user, *tries)}", depends_on=["db"])
    db = {"command": "echo $$ > pids; exec /usr/bin/python3 -IS serve.py", "ready_log": "^up$"}
    user.configure({"db": db, "api": api})
    user.up()
    assert user.result("api") == tries
    assert (user.private() / "tmp/db").is_socket()


# Each time, one more socket goes just before it is to be hidden.
SPOILER = """#!/bin/sh
test -e {home}/spoil && for socket in {home}/*.sock; do
    case "$*" in *"$socket"*) rm "$socket" && break; esac
done
exec {bwrap} "$@"
"""


def test_sockets_that_go_do_not_spoil_a_start():
    with account() as user:
        user.replace_bwrap(SPOILER)
        for number in range(6):
            user.listen(user.home / f"{number}.sock")
        user.at_home("spoil")
        lasting = ["connect", user.listen(user.home / "editor")]
        user.configure({"api": oneshot(attempts(user, lasting))})
        user.up()
        assert user.result("api") == []
        assert not list(user.home.glob("*.sock"))


STUCK = """#!/bin/sh
test -e {home}/stick && echo $$ > {home}/stuck && exec sleep 300
exec {bwrap} "$@"
"""


def test_a_stuck_bubblewrap_is_swept_after_its_runner_is_killed():
    with account() as user:
        user.replace_bwrap(STUCK)
        user.configure({"api": quick()})
        user.up()
        user.reach("api", "running")
        user.at_home("stick")
        said = user.at_home("stuck")
        user.atlas("restart", "api")
        stuck = int(until(said.read_text))
        os.kill(runner := user.status()["pid"], signal.SIGKILL)
        until(lambda: not alive(runner))
        user.atlas("down", check=False)
        assert not alive(stuck)


def test_a_stack_leaves_nothing_in_tmp_but_its_files(either):
    user = either
    own = '"${TMPDIR:-/tmp}"'
    user.configure({"api": oneshot(f"mkdir {own}/dir && mkfifo {own}/dir/pipe && echo 1")})
    user.up()
    user.result("api")
    user.atlas("sandbox")
    assert (user.private() / "tmp/dir/pipe").exists()
    user.down()
    until(lambda: not user.private().exists() and not user.private("/dev/shm").exists())

    user.configure({"db": oneshot(f"mkdir -p {own}/empty && echo 1 | tee {own}/data")})
    user.up()
    user.result("db")
    runner = user.status()["pid"]
    user.down()
    until(lambda: not alive(runner))
    assert {path.name for path in (user.private() / "tmp").iterdir()} == {"data", "empty"}


def test_pids_signals_terminals_and_daemons_are_as_without(either):
    user = either
    script = "import pty, multiprocessing; pty.openpty(); multiprocessing.Lock()"
    before = f"set -e; /usr/bin/python3 -Ic '{script}'; mktemp; echo x > /dev/stdout"
    user.configure(
        {"api": quick(f"{before}; echo $$ > pids; (setsid sleep 300 & echo $! >> pids)")}
    )
    user.up()
    user.reach("api", "running")
    leader, daemon = pids(user)
    assert (user.logs / ".pids").read_text() == f"{leader}\n"
    until(lambda: named(user.status()["pid"], "bwrap") is None)
    os.kill(leader, signal.SIGSEGV)
    assert "killed by SIGSEGV" in user.reach("api", "failed")["note"]
    user.down()
    assert not alive(daemon)


def test_a_session_cannot_type_on_the_terminal(either):
    user = either
    script = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'x')"
    action = {"key": "a", "label": "a", "session": True}
    user.configure({}, actions=[action | {"command": f'tty && /usr/bin/python3 -Ic "{script}"'}])
    user.atlas("config", "check")
    inside = f"import pty; pty.spawn(['{user.top}/bin/atlas', 'run', 'a'])"
    said = user.run("/usr/bin/python3", "-Ic", inside).stdout
    assert said.startswith("/dev/") and "Operation not permitted" in said


@pytest.mark.parametrize(
    "name,text,shown",
    [
        (".npmrc", "registry=https://mirror.example/\n@a:registry=https://a.example/\n", True),
        (".npmrc", "registry=https://ann:made-up@mirror.example/\n", False),
        (".m2/settings.xml", "<settings><mirrors/></settings>", True),
        (".m2/settings.xml", "<settings><password>made-up</password></settings>", False),
    ],
)
def test_settings_are_shown_if_they_hold_no_credential(user, name, text, shown):
    user.at_home(name, text)
    user.configure(
        {}, actions=[{"key": "a", "label": "a", "command": f"cat ~/{name}", "session": True}]
    )
    assert (user.atlas("run", "a").stdout == text) == shown


ASK = """
import json, socket
def ask(cmd, **args):
    with socket.socket(socket.AF_UNIX) as s:
        s.connect(".logs/atlas.sock")
        request = {"cmd": cmd, "args": args, "caller": {"kind": "human"}}
        try: s.sendall(json.dumps(request).encode() + b"\\n")
        except OSError: pass
        return json.loads(s.makefile().readline())["ok"]
print(json.dumps([ask("info"), ask("add_service", command="true"), ask("subscribe")]))
"""


def test_the_socket_takes_no_service_and_no_confined_process_for_a_person():
    with account(ALONE) as user:
        user.write("ask.py", ASK)
        ask = ["/usr/bin/python3", "-IS", "ask.py"]
        daemon = (
            f"(setsid {' '.join(ask)} > said &); until [ -s said ]; do sleep 0.02; done; cat said"
        )
        services = {"api": oneshot(daemon), "free": oneshot(" ".join(ask), sandbox=False)}
        user.configure(services)
        user.atlas("allow", "--yes")
        user.up()
        assert user.result("api") == [False, False, False]
        assert user.result("free") == [True, False, False]
        assert json.loads(user.run(*ask).stdout) == [True, True, True]
        for wrapper in ["setpriv --no-new-privs", "unshare --map-current-user"]:
            if subprocess.run([*wrapper.split(), "true"], **user.options()).returncode == 0:
                assert json.loads(user.run(*wrapper.split(), *ask).stdout) == [True, False, False]


def test_require_wants_both_layers(either):
    user = either
    user.configure({"api": quick(sandbox={"require": True})})
    user.up()
    if user.layers == BOTH:
        user.reach("api", "running")
    else:
        assert "setting up uid map" in user.reach("api", "failed")["note"]


def test_doctor_shows_the_refusals_and_what_stays_open(either):
    user = either
    user.configure({"api": "true"})
    said = user.atlas("doctor").stdout.partition("\nservices\n")[2]
    assert "ok     read ~/.ssh            refused by the kernel" in said
    hook = "refused by the kernel" if user.layers == BOTH else "allowed, for lack of bubblewrap"
    assert f"write a git hook       {hook}" in said
    assert ("to mend:" in said) == (user.layers == ALONE)
    rules = user.atlas("sandbox", "api").stdout
    assert f"layers: {user.layers}\n" in rules and ("NOT ENFORCED" in rules) == (
        user.layers == ALONE
    )


def test_a_tool_that_has_never_run_has_a_place_for_its_state():
    with account() as user:
        user.write("node_modules/wrangler/package.json", "{}")
        command = "mkdir -p ~/.config/.wrangler/logs && touch $XDG_RUNTIME_DIR/ctl"
        user.configure({"job": {"command": command, "oneshot": True}})
        user.up()
        assert user.ended("job")["exit_code"] == 0, user.log("job")
        assert list((user.home / ".config/.wrangler").iterdir()) == []
