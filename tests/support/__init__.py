"""What the tests share. docs/development.md describes the fixtures."""

from pathlib import Path

from headrace.sandbox.programs import conda

__all__ = ["ROOT", "conda"]

ROOT = Path(__file__).parents[2]
