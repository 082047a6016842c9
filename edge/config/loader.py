"""YAML as it is typed in Notepad or pasted from a manual. All who read settings read it so."""

import re
from typing import Any

import yaml

from edge.formats.typed import (
    CLOSING_QUOTES,
    HARD_SPACES,
    OPENING_QUOTES,
    NotTextError,
    as_text,
    unquoted,
)

# Aliases can make a small file expand without end.
MAX_VALUES = 50_000
MAX_DEPTH = 20
# The keys under these are the user's own names, and keep their letter case.
NAMED = (
    "align",
    "cameras",
    "entries",
    "lens",
    "places_by_sight",
    "places_mm",
    "stations",
    "tokens",
    "topics",
)
_TOO_DEEP = "nested too deeply, or an alias expands to too many values; is it the right file?"
BACKSLASH = "in double quotes a backslash starts an escape; write paths with /, or in single quotes"

_INDENT = re.compile(rf"^[ \t{HARD_SPACES}]+(?=[^#\s])", re.MULTILINE)
_SPLIT_NUMBER = re.compile(r"(?<![\d.])(\d+),(\d+)(?![\d.])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_AS_SPACES = str.maketrans(dict.fromkeys("\t" + HARD_SPACES, " "))


class TypingError(yaml.YAMLError):
    """Its text gives the cause and the cure, and quotes no value."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def settings_text(content: bytes | str) -> str:
    """Decoded, and indented with spaces. Raises TypingError."""
    try:
        text = content if isinstance(content, str) else as_text(content)
    except NotTextError as error:
        raise TypingError(error.line, "not UTF-8 text; save it as UTF-8") from None
    indents = list(_INDENT.finditer(text))
    tabs = [indent for indent in indents if "\t" in indent[0]]
    if tabs and any(indent[0].strip("\t") for indent in indents):
        raise TypingError(
            text.count("\n", 0, tabs[0].start()) + 1,
            "found character '\\t' in a file that is indented with spaces too, "
            "so its depth is unclear; indent with spaces only",
        )
    return _INDENT.sub(lambda indent: indent[0].replace("\t", "  ").translate(_AS_SPACES), text)


class Loader(yaml.BaseLoader):
    """Every scalar is text, and every key but a name is in lower case."""

    def __init__(self, content: bytes | str) -> None:
        self._typed = settings_text(content) + "\0"
        self._values = 0
        # The scanner takes tabs and hard spaces for spaces; `prefix` keeps those inside a value.
        super().__init__(self._typed[:-1].translate(_AS_SPACES))

    def prefix(self, length: int = 1) -> str:
        return self._typed[self.index : self.index + length]

    def compose_node(self, parent: Any, index: Any) -> Any:
        node: Any = super().compose_node(parent, index)
        self._count(node)
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            node.value = _without_quotes(node)
        elif isinstance(node, yaml.ScalarNode) and _SURROGATE.search(node.value):
            raise TypingError(_line(node), BACKSLASH)
        return node

    def compose_document(self) -> Any:
        try:
            root: Any = super().compose_document()
        except RecursionError:
            raise TypingError(self.line + 1, _TOO_DEEP) from None
        except (ValueError, OverflowError):
            # PyYAML lets these out for an escape such as "\UFFFFFFFF".
            raise TypingError(self.line + 1, BACKSLASH) from None
        if isinstance(root, yaml.SequenceNode):
            self._refuse_decimal_commas(root)
        self._values = 0
        self._lower_keys(root, 0, holds_names=False)
        return root

    def _lower_keys(self, node: yaml.Node, depth: int, *, holds_names: bool) -> None:
        self._count(node)
        if depth > MAX_DEPTH:
            raise TypingError(_line(node), _TOO_DEEP)
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                self._lower_keys(item, depth + 1, holds_names=False)
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if is_key := isinstance(key, yaml.ScalarNode) and not holds_names:
                    key.value = key.value.lower()
                if key.value == "sieves_mm":
                    self._refuse_decimal_commas(value)
                self._lower_keys(value, depth + 1, holds_names=is_key and key.value in NAMED)

    def _refuse_decimal_commas(self, node: yaml.Node) -> None:
        """Any other list of numbers has a fixed length, which gives a split number away."""
        typed = self._typed[node.start_mark.index : node.end_mark.index]
        if re.search(r",\s", typed) and (split := _SPLIT_NUMBER.search(typed)):
            raise TypingError(
                _line(node),
                f"'{split[0]}' is ambiguous in a list; write {split[1]}.{split[2]}, "
                "or put a space after the comma",
            )

    def _count(self, node: yaml.Node) -> None:
        self._values += 1
        if self._values > MAX_VALUES:
            problem = f"expands to too many values (over {MAX_VALUES:,}); use fewer aliases"
            raise TypingError(_line(node), problem)


def _without_quotes(node: yaml.ScalarNode) -> str:
    opened = node.value.startswith(tuple(OPENING_QUOTES))
    if opened and not set(node.value[1:]) & set(CLOSING_QUOTES):
        raise TypingError(_line(node), 'a typographic quote is not closed; use straight ones (")')
    return unquoted(node.value)


def _line(node: yaml.Node) -> int:
    return node.start_mark.line + 1
