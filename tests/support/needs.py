"""What some tests need from outside the repository."""

import os
import shutil
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"


def missing_program(what):
    """Skip on a developer's machine. CI installs everything, so there it is a fault."""
    if os.environ.get("CI", "").lower() not in ("", "0", "false"):
        pytest.fail(f"{what}, and CI must not skip this test")
    pytest.skip(what)


def program(name):
    if not shutil.which(name):
        missing_program(f"{name} is not installed")


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"DataHub's sample data is not at ../shared/{Path(path).parts[0]}")
    return SHARED / path
