"""Reads a YAML file into a section, with the line of every mistake."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from edge.config.loader import BACKSLASH, Loader, TypingError
from edge.config.section import Keys, Section
from edge.errors import InputError
from edge.files import read_within

MAX_BYTES = 200_000

_MOST_MISTAKES = 50
# The "5s" of {every: 1,5s}, which YAML takes for a key.
_AFTER_A_COMMA = re.compile(r"\d+\s*\S{0,3}")
_NEEDS_MAPPING = "needs 'key: value' pairs; check the indentation, and the space after each colon"
_MESSAGES = {
    "missing": "is missing; add it",
    "model_type": _NEEDS_MAPPING,
    "dict_type": _NEEDS_MAPPING,
    "tuple_type": "needs a list, such as [1, 2]",
    "list_type": "needs a list, such as [1, 2]",
    "string_type": "needs text; put it in quotes",
    "path_type": "needs a path",
    "float_parsing": "'{input}' is not a number; write it as 12 or 0.6",
    "int_parsing": "'{input}' is not a whole number",
    "bool_parsing": "'{input}' is neither true nor false",
}

AnySection = TypeVar("AnySection", bound=Section)


def read_section(path: Path, section: type[AnySection]) -> AnySection:
    """Paths in the file are relative to its folder. Raises InputError, a line a mistake."""
    return parse_section(read_within(path, MAX_BYTES), path, section)


def parse_section(content: bytes, path: Path, section: type[AnySection]) -> AnySection:
    """As `read_section` would, if the file held `content`."""
    document = _Document(content, path)
    try:
        return section.model_validate(document.content, context={"folder": path.absolute().parent})
    except ValidationError as error:
        details = error.errors()[:_MOST_MISTAKES]
        lines = (document.locate(detail["loc"], explain(detail)) for detail in details)
        raise InputError("\n".join(lines)) from None


def explain(detail: ErrorDetails) -> str:
    if detail["type"] in _MESSAGES:
        return _MESSAGES[detail["type"]].format(input=detail["input"])
    return detail["msg"].removeprefix("Value error, ").removeprefix("Input ")


class _Document:
    """A file's content as text, lists and mappings. YAML's own guesses at types are not used."""

    def __init__(self, content: bytes, path: Path) -> None:
        self._path = path
        self._lines: dict[Keys, int] = {(): 1}
        root = self._parse(content)
        if root is None:
            raise InputError(f"{path}: is empty; is it the right file?")
        self.content = self._plain(root, ())

    def locate(self, keys: Keys, problem: str) -> str:
        keys = tuple(key for key in keys if key != "[key]")
        nearest = next(keys[:n] for n in range(len(keys), -1, -1) if keys[:n] in self._lines)
        name = ".".join(map(str, keys)) or "the file"
        return f"{self._path}, line {self._lines[nearest]}: {name}: {problem}"

    def _parse(self, content: bytes) -> yaml.Node | None:
        try:
            return yaml.compose(content, Loader)
        except TypingError as error:
            raise InputError(f"{self._path}, line {error.line}: {error}") from None
        except yaml.MarkedYAMLError as error:
            # The error's own text quotes the line, which may hold a password.
            began, found = error.context_mark, error.problem_mark
            line = found.line + 1 if found else 1
            if "escape" in (error.problem or ""):
                raise InputError(f"{self._path}, line {line}: {BACKSLASH}") from None
            context = f" ({error.context} from line {began.line + 1})" if began else ""
            problem = re.sub(r"'[^']{3,}'$", "", error.problem or "").strip()
            raise InputError(
                f"{self._path}, line {line}: {problem}{context}; "
                "indent with spaces, and put quotes round text with special characters"
            ) from None
        except yaml.YAMLError:
            raise InputError(f"{self._path}: not plain text; save it as UTF-8") from None

    def _plain(self, node: yaml.Node, keys: Keys) -> Any:
        self._lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            swallowed = (
                not (node.value or node.style) and node.end_mark.index > node.start_mark.index
            )
            if swallowed or node.tag.startswith("!"):
                raise InputError(self.locate(keys, "starts with ! or &; put it in quotes"))
            return None if node.style is None and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*keys, index)) for index, item in enumerate(node.value)]
        mapping = {}
        in_braces = isinstance(node, yaml.MappingNode) and node.flow_style
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(self.locate(keys, _NEEDS_MAPPING))
            if ":" in key_node.value:
                # What follows the colon may be a password.
                name = key_node.value.partition(":")[0]
                raise InputError(self.locate(keys, f"'{name}:' needs a space after its colon"))
            if value_node.value == "" and _AFTER_A_COMMA.fullmatch(key_node.value) and in_braces:
                raise InputError(self.locate(keys, "in { } a decimal needs a point, as in 0.6"))
            here = (*keys, key_node.value)
            first_line = self._lines.get(here)
            self._lines[here] = key_node.start_mark.line + 1
            if first_line:
                repeated = f"repeats the key '{key_node.value}' of line {first_line}; remove one"
                raise InputError(self.locate(here, repeated))
            mapping[key_node.value] = self._plain(value_node, here)
        return mapping
