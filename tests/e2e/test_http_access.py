"""Who may reach a listener: addresses, tokens, hosts, origins and its sandbox."""

import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SANITIZED, alive, descendants, until
from listener import PING, response_on, tool_call

NOBODY = 65534
TOKEN = "made-up-" + "0123456789"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")


def private(path, content=TOKEN):
    path.write_bytes(content.encode())
    path.chmod(0o600)
    return path


@pytest.fixture
def refusal(project, tmp_path):
    def run(*args, status=1):
        env = {"XDG_STATE_HOME": str(tmp_path / "state")}
        done = project.atlas("mcp", *args, check=False, env=env, timeout=20)
        assert (done.returncode, done.stdout) == (status, ""), done.stderr
        return done.stderr

    return run


def test_the_token_is_required(web, other):
    request = tool_call("atlas_stop_service", service="api")
    token = web.token
    for wrong in [None, "", "Bearer", token, f"Basic {token}", f"Bearer {token[:-1]}"] + [
        f"Bearer {token}0",
        f"Bearer x{token[1:]}",
        f"Bearer {token[:-1]}x",
    ]:
        for method in ["POST", "GET", "DELETE"]:
            response = web.post(request, {"Authorization": wrong}, f"{method} /mcp HTTP/1.1")
            assert response.status == 401
            assert response.headers["WWW-Authenticate"] == 'Bearer realm="atlas"'
    assert web.post(b"", {"Authorization": None}).will_close
    assert other.requests == []
    assert web.post(request, {"Authorization": f"bearer  {token}"}).status == 200


def test_the_generated_token_is_private_and_lasts(listen, project, tmp_path):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: listen(), range(2))
    assert len(first.token) == 64 and first.token not in first.said()
    assert stat.S_IMODE(first.token_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(first.token_file.parent.stat().st_mode) == 0o700
    assert list(first.token_file.parent.iterdir()) == [first.token_file]
    assert list(project.root.iterdir()) == []
    assert first.post().status == second.post().status == 200
    assert listen().token == first.token != listen(cwd=tmp_path).token


def test_token_files(listen, tmp_path):
    saved = private(tmp_path / "saved", f"\ufeff{TOKEN}\r\n")
    read_end, write_end = os.pipe()
    os.write(write_end, TOKEN.encode())
    os.close(write_end)
    for web in [
        listen("--token-file", saved),
        listen("--token-file", f"/dev/fd/{read_end}", pass_fds=[read_end]),
    ]:
        assert web.post(PING, {"Authorization": f"Bearer {TOKEN}"}).status == 200
    os.close(read_end)
    assert listen("--token-file", "new").post().status == 200


def test_unsafe_token_files(refusal, tmp_path):
    def said(path):
        text = refusal("--listen", "0", "--token-file", path)
        assert TOKEN not in text
        return text

    for content in ["", "short", f"{TOKEN}\n{TOKEN}", f"{TOKEN}\0"]:
        assert "must hold one token" in said(private(tmp_path / "token", content))
    private(tmp_path / "token").chmod(0o640)
    assert "chmod 600" in said(tmp_path / "token")
    assert "not a file" in said(tmp_path)
    (tmp_path / "link").symlink_to("target")
    assert "symbolic link" in said(tmp_path / "link")
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    assert "other users can write" in said(tmp_path / "open/token")
    assert not (tmp_path / "target").exists() and list((tmp_path / "open").iterdir()) == []


@as_root
def test_what_another_user_owns_is_refused(refusal, tmp_path):
    theirs = tmp_path / "theirs"
    theirs.mkdir()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "s"))
    for path in [theirs, private(tmp_path / "token"), tmp_path / "s"]:
        os.chown(path, NOBODY, NOBODY)
    assert "another user" in refusal("--listen", "0", "--token-file", tmp_path / "token")
    assert "another user" in refusal("--listen", "0", "--token-file", theirs / "token")
    assert "another user" in refusal("--listen", f"unix:{theirs}/s")
    assert "not a socket of this user's" in refusal("--listen", f"unix:{tmp_path}/s")


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("--listen 0.0.0.0:0 --no-auth", "only for a loopback"),
        ("--listen [::]:0 --no-auth", "only for a loopback"),
        ("--listen 0 --no-auth --token-file f", "cannot be used with"),
        ("--listen 0 --token secret", "--token cannot"),
        ("--listen 0 --server http://127.0.0.1:1 --token secret", "--token cannot"),
        ("--listen 0 --server http://127.0.0.1:1 --token-file f", "--token-file cannot"),
        ("--listen 0 --server http://127.0.0.1:1 --no-auth", "--no-auth cannot"),
        ("--listen localhost", "HOST:PORT or unix:PATH"),
        ("--listen 65536", "HOST:PORT or unix:PATH"),
        ("--listen http://localhost:80", "HOST:PORT or unix:PATH"),
        ("--listen ::1:80", "brackets"),
        ("--listen unix:", "needs a path"),
        ("--listen 0 --allow-host https://a.example", "like mcp.example.com"),
        ("--listen 0 --allow-origin a.example", "like https://"),
        ("--no-auth", "needs --listen"),
    ],
)
def test_usage_errors(refusal, args, said):
    text = refusal(*args.split(), status=2)
    assert said in text and "secret" not in text


def test_addresses(listen, refusal):
    for address in ["0", ":0", "127.0.0.1:0"]:
        web = listen("--no-auth", address=address)
        assert web.url == f"http://127.0.0.1:{web.port}/mcp" and web.token is None
        assert web.post().result() == {}
    assert "already in use" in refusal("--listen", str(web.port))
    web.close()
    assert listen(address=str(web.port)).post().result() == {}


def test_every_address_of_a_name_is_bound(listen):
    web = listen(address="localhost:0")
    with open("/proc/net/if_inet6") as interfaces:
        has_ipv6 = "0" * 31 + "1" in interfaces.read()
    for *_, (host, *_) in socket.getaddrinfo("localhost", 0, type=socket.SOCK_STREAM):
        if has_ipv6 or ":" not in host:
            with web.connect(host) as connection:
                connection.sendall(web.encode())
                assert response_on(connection).result() == {}


def test_hosts_and_origins(listen):
    web = listen("--allow-host", "mcp.example", "--allow-origin", "https://app.example")
    for host in ["localhost:1", "LOCALHOST", "127.0.0.1:80", "[::1]:80", "MCP.example:443"]:
        assert web.post(PING, {"Host": host, "Origin": f"http://{host}"}).status == 200
    assert web.post(PING, {"Origin": "https://app.example"}).status == 200
    for host in ["", "evil.example", "localhost.evil.example", "localhost@x", "192.0.2.1"]:
        assert web.post(PING, {"Host": host}).status == 403
        assert web.post(PING, {"Origin": f"http://{host}"}).status == 403
    for origin in ["", "null", "http://app.example", "https://app.example:1", "x://localhost"]:
        assert web.post(PING, {"Origin": origin}).status == 403
    assert web.post(PING, {"Host": "app.example"}).status == 403
    assert web.post(line="POST http://evil.example/mcp HTTP/1.1").status == 403


def test_unix_socket(listen, refusal, tmp_path):
    path = tmp_path / ("deep" * 40) / "mcp.sock"
    path.parent.mkdir()
    web = listen(address=f"unix:{path}", umask=0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert web.post(PING, {"Authorization": None}).status == 401
    assert "another server listens" in refusal("--listen", f"unix:{path}")
    assert web.post().result() == {}
    web.close()
    assert listen("--no-auth", address=f"unix:{path}").post().result() == {}


def test_only_a_stale_socket_is_replaced(refusal, tmp_path):
    private(tmp_path / "file")
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(tmp_path / "s"))
    (tmp_path / "link").symlink_to("s")
    for name in ["file", "link", "shop"]:
        assert "not a socket" in refusal("--listen", f"unix:{tmp_path / name}")
    assert (tmp_path / "file").read_text() == TOKEN and (tmp_path / "link").is_socket()


@as_root
def test_a_unix_socket_answers_only_its_user(listen, tmp_path):
    web = listen("--no-auth", address=f"unix:{tmp_path}/s")
    (tmp_path / "s").chmod(0o666)
    node = os.open(tmp_path / "s", os.O_PATH)
    with socket.socket(socket.AF_UNIX) as connection:
        os.seteuid(NOBODY)
        try:
            connection.connect(f"/proc/self/fd/{node}")
        finally:
            os.seteuid(0)
            os.close(node)
        connection.settimeout(5)
        assert connection.recv(1) == b""
    assert web.post().result() == {}


def writable_memory(pid):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, rights, *_ = line.split()
            start, end = (int(edge, 16) for edge in extent.split("-"))
            if rights.startswith("rw"):
                yield os.pread(memory.fileno(), end - start, start)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory is vast")
def test_only_the_front_holds_the_token(web, other):
    web.post(tool_call("atlas_stop_service", service="api")).result()
    web.post(tool_call("atlas_status")).result()
    others = descendants(web.pid)
    holders = [
        pid
        for pid in [web.pid, *others]
        if any(web.token.encode() in part for part in writable_memory(pid))
    ]
    assert holders == [web.pid] and len(others) == 4


def test_the_front_is_confined_and_takes_the_rest_with_it(web):
    status = Path(f"/proc/{web.pid}/status").read_text()
    assert "NoNewPrivs:\t1" in status and "Seccomp:\t2" in status
    others = descendants(web.pid)
    web.close()
    until(lambda: not any(map(alive, others)))
