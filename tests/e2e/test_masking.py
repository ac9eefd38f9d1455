"""Both layers of masking, through every tool, resource and prompt."""

import base64
import json
import random
import textwrap

import pytest
from harness import until
from logfiles import append

# Every made-up secret holds this.
CANARY = "canary"
COMMIT = "3f2a9c1d5e7b"
UUID = "6f1c1c0e-8a53-4c0b-9d7e-2f6f4f3f9a11"

OUTPUT = f"""
echo "ERROR using $PAY_API_KEY"
echo 'ERROR db postgres://app:{CANARY}-4471@localhost/shop'
echo 'ERROR Authorization: Bearer {CANARY}.0123456789abcdef'
echo 'ERROR {{"password":"{CANARY} horse","user":"bob"}}'
echo 'ERROR commit {COMMIT} request {UUID} tokens=512'
"""
MASKED = [
    "ERROR using [masked:PAY_API_KEY]",
    "ERROR db postgres://app:[masked]@localhost/shop",
    "ERROR Authorization: Bearer [masked]",
    'ERROR {"password":"[masked]","user":"bob"}',
    f"ERROR commit {COMMIT} request {UUID} tokens=512",
]


@pytest.fixture
def failed(project):
    """A stack whose service and action print secrets, and then fail."""
    project.write("run.sh", OUTPUT + "exit 1\n")
    project.write(".env", f"PAY_API_KEY={CANARY}-90210-xyz\n")
    project.configure(
        {
            "api": {
                "command": f"DB_PASSWORD={CANARY} sh run.sh --api-key {CANARY}",
                "env": {"SESSION_SECRET": f"{CANARY}-session"},
            },
            "web": {
                "command": "sleep 300",
                "health": f"http://127.0.0.1:1/up?token={CANARY}",
                "autostart": False,
            },
        },
        env_files=[".env"],
        actions=[{"key": "x", "label": "seed", "command": f"sh run.sh --token={CANARY}"}],
    )
    project.up()
    project.reach("api", "failed")
    until(lambda: MASKED[-1] in project.log("api"))
    return project


def test_replies_that_quote_the_log(failed, mcp):
    resource = mcp.request("resources/read", uri="atlas://logs/api")["result"]
    for reply in (
        mcp.text("atlas_logs"),
        mcp.text("atlas_logs", level="error"),
        mcp.text("atlas_logs_search", query="error"),
        mcp.text("atlas_logs_search", query=COMMIT, context=10),
        mcp.text("atlas_logs_follow"),
        mcp.text("atlas_errors"),
        resource["contents"][0]["text"],
    ):
        assert CANARY not in reply
        for line in MASKED:
            assert line in reply
    for reply in (
        mcp.error("atlas_wait_ready", service="api"),
        mcp.error("atlas_restart_service", service="api", wait=True),
        mcp.error("atlas_run_action", action="x", wait=True),
    ):
        assert CANARY not in reply
        for line in MASKED[-3:]:
            assert line in reply


def test_every_other_reply(failed, mcp):
    replies = [mcp.text("atlas_status"), mcp.text("atlas_config")]
    assert "--api-key [masked]" in replies[1]
    for resource in mcp.request("resources/list")["result"]["resources"]:
        replies.append(mcp.request("resources/read", uri=resource["uri"])["result"])
    arguments = {"service": "api", "name": "db", "command": "true"}
    for prompt in mcp.request("prompts/list")["result"]["prompts"]:
        replies.append(
            mcp.request("prompts/get", name=prompt["name"], arguments=arguments)["result"]
        )
    for tool in mcp.request("tools/list")["result"]["tools"]:
        replies.append(mcp.result(tool["name"], service="web", query="e", action="x", timeout_s=1))
    assert CANARY not in json.dumps(replies)


def test_search_cannot_guess_a_secret(failed, mcp):
    for query in (CANARY, "app:c", "/Bearer [a-z]/", '/password":".{12}"/'):
        assert mcp.text("atlas_logs_search", query=query) == "(no matches)"
    assert MASKED[1] in mcp.text("atlas_logs_search", query="app:[masked]@")


def test_until_cannot_guess_a_secret(project, mcp):
    project.configure({"api": "true"})
    append(project, "api", "starting")
    cursor = mcp.text("atlas_logs_follow").rpartition("cursor: ")[2]
    append(project, "api", f"token={CANARY} stored")

    def ends_wait(query):
        result = mcp.result("atlas_logs_follow", cursor=cursor, until=query, timeout_s=1)
        assert f"={CANARY}" not in json.dumps(result)
        return result

    right, wrong = (json.dumps(ends_wait(f"/token=[{guess}]/")) for guess in "cz")
    assert right.replace("[c]", "[z]") == wrong
    assert "token=[masked] stored" in ends_wait("stored")["content"][0]["text"]


def test_clipping_shows_no_part_of_a_secret(project, mcp):
    project.configure({"api": "true"})
    append(project, "api", f"ERROR db postgres://app:{CANARY * 2000}@localhost/shop")
    for reply in (
        mcp.text("atlas_logs", max_bytes=1000),
        mcp.text("atlas_logs_search", query="shop", context=1, max_bytes=1000),
        mcp.text("atlas_errors", max_bytes=1000),
    ):
        assert reply.endswith("app:[masked]@localhost/shop")


def test_only_the_command_line_unmasks_and_only_shapes(failed, serve):
    assert CANARY not in serve().text("atlas_errors", no_mask=True, unmasked=True)
    for tool in ("atlas_logs", "atlas_errors"):
        reply = serve("--no-mask").text(tool)
        assert f"app:{CANARY}-4471@" in reply
        assert MASKED[0] in reply


def test_a_value_written_in_pieces_never_reaches_the_disk(project):
    command = (
        f"printf 'key {CANARY}-'; until [ -e go ]; do sleep 0.01; done; "
        'echo 90210-xyz; echo "$TLS_KEY"; echo done; sleep 300'
    )
    env = {"PAY_API_KEY": f"{CANARY}-90210-xyz", "TLS_KEY": f"{CANARY} one\n{CANARY} two\nx9"}
    project.configure({"api": {"command": command, "env": env}})
    project.up()
    until(lambda: "key " in project.log("api"))
    project.write("go", "")
    until(lambda: "done" in project.log("api"))
    assert project.log("api")[-4:] == ["key ", "[masked:PAY_API_KEY]", "[masked:TLS_KEY]", "done"]


@pytest.mark.parametrize("size", [48, 121, 1190, 1203])
def test_a_private_key_is_hidden_wherever_reading_starts(project, mcp, size):
    body = textwrap.wrap(base64.b64encode(random.Random(size).randbytes(size)).decode(), 64)
    begin, end = (f"-----{edge} PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    project.configure({"api": "true"})
    project.write(".logs/api.log", "".join(f"12:00:00 [stdout] {x}\n" for x in [begin, *body, end]))

    assert mcp.text("atlas_logs", lines=2).split("\n") == [
        f"[api:{len(body) + 1}] 12:00:00 [stdout] [masked]",
        f"[api:{len(body) + 2}] 12:00:00 [stdout] {end}",
    ]
    assert mcp.text("atlas_logs").count("[masked]") == len(body)
    assert mcp.text("atlas_logs_search", query=body[-1]) == "(no matches)"


def on_disk(project):
    files = (path for path in (project.root / ".logs").rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files).decode(errors="replace")


def test_known_values_reach_the_disk_in_no_form(project):
    project.write(".env", f"SIGNING_SECRET={CANARY}-own/file+1\n")
    project.write("apps/web/.env.local", f"ALERTS=https://example.com/in/{CANARY}Hook0123x4567\n")
    project.write(".env.example", "API_TOKEN=put-yours-here\n")
    project.write(
        "app.py",
        textwrap.dedent("""
            import base64, os, textwrap, urllib.parse as url
            own = open(".env").read().split("=")[1].strip()
            for value in (own, url.urlsplit(os.environ["DATABASE_URL"]).password):
                print(value, url.quote(value), url.quote(url.quote_plus(value)))
                print(textwrap.fill(value, 9))
                print("basic", base64.b64encode(f"shop:{value}".encode()).decode())
            print(open("apps/web/.env.local").read().rsplit("/")[-1])
            print("put-yours-here")
        """),
    )
    env = {"DATABASE_URL": f"postgres://shop:{CANARY}Pw77@localhost/shop"}
    project.configure({"api": {"command": "python3 app.py; sleep 300", "env": env}})
    project.up()
    until(lambda: "put-yours-here" in project.log("api"))
    assert CANARY not in on_disk(project)
    assert base64.b64encode(CANARY[1:4].encode()).decode() not in on_disk(project)
    assert "basic [masked:DATABASE_URL]" in on_disk(project)


def test_a_value_added_to_a_usual_file_is_masked(project, mcp):
    project.configure({"api": "cat .env.local; echo done; sleep 300"})
    project.up()
    until(lambda: "done" in project.log("api"))
    project.write(".env.local", f"ALERTS=https://example.com/in/{CANARY}Hook0123x4567\n")
    mcp.result("atlas_check")
    mcp.text("atlas_restart_service", service="api", wait=True)
    until(lambda: "ALERTS=https://example.com/in/[masked:ALERTS]" in project.log("api"))
    assert CANARY not in on_disk(project)
