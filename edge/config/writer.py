"""Changes values in YAML text, and leaves every other character as it was typed."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

import yaml

from edge.config.loader import Loader, settings_text
from edge.config.section import Keys
from edge.errors import InputError

# By its keys, each new value: text, a number, a list or a mapping. None removes the key.
Changes = Mapping[Keys, Any]


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def one_line_list(self, items: Sequence[Any]) -> yaml.Node:
        return self.represent_sequence("tag:yaml.org,2002:seq", items, flow_style=True)

    def one_line_text(self, text: object) -> yaml.Node:
        style = None if str(text).isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(list, _Dumper.one_line_list)
_Dumper.add_representer(tuple, _Dumper.one_line_list)
_Dumper.add_representer(str, _Dumper.one_line_text)
_Dumper.add_multi_representer(PurePath, _Dumper.one_line_text)


def edited(content: bytes, changes: Changes) -> bytes:
    """`content` is empty or a mapping. The result is UTF-8. Raises InputError."""
    typed = settings_text(content)
    text = typed.replace("\r\n", "\n")
    text += "\n" if text and not text.endswith("\n") else ""
    for keys, value in changes.items():
        text = _change(text, keys, value)
    return text.replace("\n", "\r\n" if "\r\n" in typed else "\n").encode()


def _change(text: str, keys: Keys, value: Any) -> str:
    mapping: Any = yaml.compose(text, Loader)
    if mapping is None:
        return text if value is None else f"{text}{_entry(keys, value, None)}\n"
    for depth, key in enumerate(keys):
        place = next((n for n, (name, _) in enumerate(mapping.value) if name.value == key), None)
        if place is None:
            return text if value is None else _add(text, mapping, keys[depth:], value)
        name, node = mapping.value[place]
        if node.start_mark.index < name.end_mark.index or text[node.start_mark.index] == "&":
            raise InputError(f"{key}: is shared through a YAML alias; change it in the file itself")
        if depth == len(keys) - 1 or not (isinstance(node, yaml.MappingNode) and node.value):
            break
        mapping = node
    if value is None:
        return _remove(text, mapping, place or 0) if depth == len(keys) - 1 else text
    if isinstance(node, yaml.MappingNode) and node.value and isinstance(value, Mapping) and value:
        # Key by key, so that the comments between them stay.
        dropped = {inner.value: None for inner, _ in node.value if inner.value not in value}
        for inner, item in {**value, **dropped}.items():
            text = _change(text, (*keys, inner), item)
        return text
    entry = _entry(keys[depth:], value, mapping).lstrip()
    return text[: name.start_mark.index] + entry + text[_end(text, node) :]


def _add(text: str, mapping: yaml.MappingNode, keys: Keys, value: Any) -> str:
    end = _end(text, mapping.value[-1][1])
    if mapping.flow_style:
        return f"{text[:end]}, {_entry(keys, value, mapping)}{text[end:]}"
    end = text.index("\n", end)
    return f"{text[:end]}\n{_entry(keys, value, mapping)}{text[end:]}"


def _remove(text: str, mapping: yaml.MappingNode, place: int) -> str:
    name, node = mapping.value[place]
    start, end = name.start_mark.index, _end(text, node)
    if not mapping.flow_style:
        start, end = start - name.start_mark.column, text.index("\n", end) + 1
    elif place:
        start = _end(text, mapping.value[place - 1][1])
    elif mapping.value[1:]:
        end = mapping.value[1][0].start_mark.index
    return text[:start] + text[end:]


def _end(text: str, node: yaml.Node) -> int:
    """A block's own end mark lies past the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(text, last[1] if isinstance(node, yaml.MappingNode) else last)
    return len(text[: node.end_mark.index].rstrip())


def _entry(keys: Keys, value: Any, within: yaml.MappingNode | None) -> str:
    for key in reversed(keys):
        value = {key: value}
    flow = bool(within and within.flow_style)
    text = yaml.dump(
        value,
        None,
        _Dumper,
        default_flow_style=flow,
        width=10**6,
        allow_unicode=True,
        sort_keys=False,
    ).strip()
    if flow:
        return text[1:-1]
    return textwrap.indent(text, " " * within.value[0][0].start_mark.column if within else "")
