"""Keeps credentials out of the log, whose tail ends up in status.

Drivers and users' scripts print what they like, so the streams are filtered, not the messages.
"""

import io
import re
import sys
from collections.abc import Mapping
from typing import Any, TextIO, cast
from urllib.parse import unquote, unquote_plus

_SECRET = r"PASSWORD|PASSWD|SECRET|TOKEN|AUTHORIZATION|CREDENTIALS?|API_?KEY|ACCESS_KEY|PRIVATE_KEY"
_SECRET_NAME = re.compile(rf"({_SECRET}|TOKEN_VALUE|_PASS|_PWD|PASSPHRASE)$", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^:/@]*:(.+)@", re.DOTALL)
_PARAMETER = re.compile(rf"(?:{_SECRET}|\bsig|signature|\bpwd)=([^&;\s]+)", re.IGNORECASE)
_SHORTEST = 4  # Hiding anything shorter would only garble the log.

_hidden: list[str] = []


def secrets_in(environment: Mapping[str, str]) -> list[str]:
    """Every spelling of every credential in the environment, longest first."""
    found: set[str] = set()
    for name, value in environment.items():
        if _SECRET_NAME.search(name):
            found.update((value.strip(), *value.splitlines()))
            if name.upper().endswith("AUTHORIZATION"):
                found.update(value.split()[1:])
        for password in _URL_PASSWORD.findall(value):
            # A driver splits a password that was not percent-encoded, and then quotes the pieces.
            found.update((password, *re.split(r"[@/:?#]", password)))
        found.update(_PARAMETER.findall(value))
    spellings = {spell(secret) for secret in found for spell in (str, unquote, unquote_plus)}
    return sorted((secret for secret in spellings if len(secret) >= _SHORTEST), key=len, reverse=True)


def hide(text: str) -> str:
    for secret in _hidden:
        text = text.replace(secret, "***")
    return text


def hide_within(value: Any) -> Any:
    """The same JSON value, with credentials hidden in its strings."""
    if isinstance(value, dict):
        return {hide_within(key): hide_within(item) for key, item in value.items()}
    if isinstance(value, list):
        return [hide_within(item) for item in value]
    return hide(value) if isinstance(value, str) else value


def learn(environment: Mapping[str, str]) -> None:
    _hidden[:] = secrets_in(environment)


def install(environment: Mapping[str, str]) -> None:
    learn(environment)
    sys.stdout = cast(TextIO, _Filtered(sys.stdout.buffer, "utf-8", "backslashreplace", line_buffering=True))
    sys.stderr = cast(TextIO, _Filtered(sys.stderr.buffer, "utf-8", "backslashreplace", line_buffering=True))


class _Filtered(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(hide(text))
        return len(text)
