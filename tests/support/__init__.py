"""What the tests share. docs/development.md describes the fixtures."""

import json
from pathlib import Path

import pytest

from headrace.sandbox.programs import conda

__all__ = ["ROOT", "conda", "vectors"]

ROOT = Path(__file__).parents[2]


def vectors(name):
    """The cases in ../shared/vectors/NAME.json. Skips the test (or, called on import, the module) without them."""
    path = ROOT.parent / "shared/vectors" / f"{name.removesuffix('.json')}.json"
    if not path.exists():
        pytest.skip(f"no {path.name} beside the repository", allow_module_level=True)
    return json.loads(path.read_text())
