"""What can go wrong between here and the API server. Importing this does not load the client."""

import json
from typing import Self


class ConfigError(Exception):
    """There are no credentials to use."""


class ApiError(Exception):
    def __init__(self, code: int, reason: str, message: str) -> None:
        """`code` is the HTTP status, or 0 when no reply came."""
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.message = message

    @classmethod
    def from_reply(cls, code: int, text: str) -> Self:
        try:
            status = json.loads(text)
            return cls(code, status.get("reason", ""), status["message"])
        except (ValueError, KeyError, AttributeError):  # a proxy's page, not a Status
            return cls(code, "", f"HTTP {code}: {text.strip()[:200]}")
