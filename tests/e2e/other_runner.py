"""A runner that is not ours: it follows the file and socket formats and no more."""

import contextlib
import json
import os
import socket
import threading
import time

REFUSAL = (
    "action 'Reset DB' requires confirmation: \"This wipes the database. Go on?\". "
    "Ask the user, then retry with confirmed: true."
)


class OtherRunner:
    def __init__(self, project):
        self.project = project
        self.services = {}
        self.top = {}
        self.requests = []
        self.answer = self.accept
        project.logs.mkdir(exist_ok=True)
        self.listener = socket.socket(socket.AF_UNIX)
        logs = os.open(project.logs, os.O_RDONLY)
        self.listener.bind(f"/proc/self/fd/{logs}/atlas.sock")
        os.close(logs)
        self.listener.listen(128)
        threading.Thread(target=self.listen, daemon=True).start()
        self.beat()

    def set(self, name, state, **keys):
        self.services[name] = {"state": state, **keys}
        self.beat()

    def beat(self):
        status = {"pid": os.getpid(), "updated_at": int(time.time()), "services": self.services}
        draft = self.project.write(".logs/.tui-status.json.tmp", json.dumps(status | self.top))
        draft.rename(draft.with_suffix(""))

    def accept(self, request):
        args = request["args"]
        if request["cmd"] != "run_action":
            return {"ok": True, "data": {"service": args["service"], "queued": True}}
        if args.get("confirmed") is not True:
            return {"ok": False, "error": REFUSAL}
        return {"ok": True, "data": {"action": "Reset DB", "queued": True}}

    def confirmed_runs(self):
        return sum(request["args"].get("confirmed") is True for request in self.requests)

    def listen(self):
        try:
            while True:
                connection, _ = self.listener.accept()
                threading.Thread(target=self.talk, args=[connection], daemon=True).start()
        except OSError:
            return

    def talk(self, connection):
        # Some tests kill the caller halfway.
        with connection, contextlib.suppress(ConnectionError, json.JSONDecodeError):
            request = json.loads(connection.makefile().readline())
            self.requests.append(request)
            reply = self.answer(request)
            if reply is not None:
                line = reply if isinstance(reply, bytes) else json.dumps(reply).encode() + b"\n"
                connection.send(line)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
