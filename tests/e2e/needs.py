"""Optional tools. A test that needs an absent one is skipped.

With ATLAS_TEST_STRICT=1 it fails instead: contrib/check installs them all, so
a skip there would hide a test that never runs.
"""

import importlib
import os
import shutil
from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).resolve().parent / "node_modules"


def absent(what):
    if os.environ.get("ATLAS_TEST_STRICT") == "1":
        pytest.fail(f"needs {what}", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def program(name):
    """The path of a program, which may be in a directory meant for root."""
    path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
    return shutil.which(name, path=path) or absent(name)


def module(name):
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        return absent(f"the Python module {name}")


def node_program(name="node"):
    """The path of a program from package.json. Run scripts with its node."""
    path = NODE_MODULES / ".bin" / name
    return str(path) if path.exists() else absent("npm ci in tests/e2e")
