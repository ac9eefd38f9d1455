"""Logs written by hand, as a runner would have left them."""

import os
import time

# Recent, so that since_minutes applies; the server shares the local zone.
NOW = int(time.time())


def stamped(text, when=NOW, stream="stdout"):
    return f"{time.strftime('%H:%M:%S', time.localtime(when))} [{stream}] {text}"


def write_log(project, stem, lines, modified=None):
    """Replace a log's contents in place."""
    path = project.write(f".logs/{stem}.log", "".join(f"{line}\n" for line in lines))
    if modified is not None:
        os.utime(path, (modified, modified))
    return path


def append(project, stem, *texts):
    project.logs.mkdir(exist_ok=True)
    with (project.logs / f"{stem}.log").open("a") as log:
        log.writelines(f"{stamped(text)}\n" for text in texts)


def rotate(project, stem):
    (project.logs / f"{stem}.log").replace(project.logs / f"{stem}.prev.log")


def texts(reply):
    """What the services wrote, from the tagged lines of a reply."""
    return [line.split("] ", 2)[2] for line in reply.split("\n") if line.startswith("[")]
