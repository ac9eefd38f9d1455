"""A stand-in for docker and podman, run as a program. No container is started.

It works in the directory $STANDIN: it appends each call to "calls", prints
"config.yaml" as Compose's configuration, and describes the containers of
"containers.json". A container's output comes from the FIFO NAME.log.
With $STANDIN_COMPOSE, that real Compose program prints the configuration.
"""

import json
import os
import signal
import sys
from pathlib import Path

home = Path(os.environ["STANDIN"])
program, *args = sys.argv[1:]
with (home / "calls").open("a") as calls:
    calls.write(json.dumps({"words": [program, *args], "env": dict(os.environ)}) + "\n")


def read(name, absent):
    return (home / name).read_text() if (home / name).exists() else absent


containers = json.loads(read("containers.json", "[]"))
if args[-1] == "config" and (real := os.environ.get("STANDIN_COMPOSE")):
    os.execv(real, [real, *args[1:]])
elif args[-1] == "config":
    print(read("config.yaml", "services: {}"))
elif args[-2:] == ["up", "-d"] and (failure := read("failure", "")):
    sys.exit(failure)
elif args[-1] == "-q":
    print("\n".join(container["Name"][1:] for container in containers))
elif args[0] == "inspect":
    print(json.dumps([container for container in containers if container["Name"][1:] in args]))
elif args[0] == "logs":
    if (pipe := home / f"{args[-1]}.log").exists():
        os.execvp("cat", ["cat", str(pipe)])
    signal.pause()
