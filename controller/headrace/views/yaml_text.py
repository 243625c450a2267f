"""YAML for people to read and to commit, which kubectl reads back as it was meant."""

import re
from typing import Any

import yaml

# Plain text to PyYAML, but a boolean or a number to kubectl.
_MISREAD = re.compile(r"[yYnN]|[-+]?(0[oOxXbB]\w+|[0-9_.]*[0-9][0-9_.]*([eE][-+]?[0-9]+)?)")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if _MISREAD.fullmatch(text) else None
        if re.search("[\x85\u2028\u2029]", text):  # YAML reads these as line breaks, unless they are escaped
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def to_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
