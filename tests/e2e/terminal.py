"""A shell in a real terminal: tmux, on a socket of its own."""

import os
import shlex
import shutil
import subprocess
import tempfile

import needs
from harness import BUILD, PATIENCE, alive, until

PROMPT = "shell$"


class Terminal:
    def __init__(self, directory, width=80, height=24, **env):
        self.program = needs.program("tmux")
        # A test's own directory can be too deep for a socket.
        self.home = tempfile.mkdtemp(prefix="atlas-tmux-")
        self.env = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "TMUX", "ENV")}
        self.env["LC_ALL"] = "C.UTF-8"
        own = {"PATH": f"{BUILD}:{os.environ['PATH']}", "TERM": "tmux-256color", **env}
        shell = ["env", f"PS1={PROMPT} ", *(f"{k}={v}" for k, v in own.items()), "sh", "-i"]
        size = ["-x", str(width), "-y", str(height)]
        self.tmux("new-session", "-d", *size, "-c", str(directory), "exec " + shlex.join(shell))
        self.shell = int(self.ask("pane_pid"))
        self.see(PROMPT)

    def tmux(self, *args, check=True, **options):
        command = [self.program, "-u", "-f", "/dev/null", "-S", f"{self.home}/socket", *args]
        done = subprocess.run(
            command, env=self.env, capture_output=True, check=check, timeout=30, **options
        )
        return done.stdout.decode()

    def close(self):
        self.tmux("kill-server", check=False)
        shutil.rmtree(self.home, ignore_errors=True)
        until(lambda: not alive(self.shell))

    def ask(self, variable):
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def screen(self, styles=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if styles else []))

    def see(self, *present, absent=(), timeout=PATIENCE):
        """Wait for a screen with all of some texts and none of others."""
        shown = [""]

        def fits():
            shown[0] = self.screen()
            return all(t in shown[0] for t in present) and not any(t in shown[0] for t in absent)

        try:
            until(fits, timeout)
        except AssertionError:
            raise AssertionError(f"wanted {present}, not {absent}, in:\n{shown[0]}") from None
        return shown[0]

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def enter(self, line):
        self.type(line)
        self.press("Enter")

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text.encode())
        self.tmux("paste-buffer", "-p")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", str(width), "-y", str(height))

    def state(self):
        """All that a full-screen program changes, and must put back."""
        flags = "alternate_on cursor_flag mouse_any_flag keypad_cursor_flag".split()
        modes = subprocess.check_output(["stty", "-g", "-F", self.ask("pane_tty")])
        return modes, self.ask("}#{".join(flags))
