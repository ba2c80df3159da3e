"""YAML files, read as OCUDU reads them.

OCUDU hands each scalar as text to its command-line parser, CLI11. So YAML's own types do not apply:
`plmn: 00101` keeps its zeros, and an integer is written as in C, where 010 is 8. The first value
found for a key holds, and files are searched from the last to the first. Sections of the same name
add up, whereas lists do not.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import yaml

from tandem_ric.errors import InputError

# Design limits, about 100 times the largest of OCUDU's example files. Nodes count once per alias.
MAX_FILE_BYTES = 2**20
_MAX_NODES = 100_000
# Chosen to keep a message readable.
_MAX_SHOWN = 40

_NULL_TAG, _MERGE_TAG = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
# Blanks that indent no value. A tab there is valid YAML, but PyYAML refuses it.
_SEPARATION = re.compile(r"(?<=\S)[ \t]+|^[ \t]+(?=#|\r?$)", re.MULTILINE)
# CLI11's words for a Boolean. It also takes an integer, which is true if it is positive.
_TRUE_WORDS = ("true", "on", "yes", "enable", "t", "y", "+")
_FALSE_WORDS = ("false", "off", "no", "disable", "f", "n", "-")


def c_integer(text: str) -> int:
    """Read an integer as CLI11 does: decimal, or after 0x, 0b, 0o or a leading 0 in that base."""
    digits = re.sub("[_']", "", text)
    return int(digits, 8 if re.fullmatch("[+-]?0[0-9]+", digits) else 0)


def _boolean(text: str) -> bool:
    word = text.lower()
    return word in _TRUE_WORDS or (word not in _FALSE_WORDS and c_integer(word) > 0)


class _Entry(NamedTuple):
    """A YAML node, with its file and its dotted key."""

    file: Path
    key: str
    node: yaml.Node

    def error(self, cause: str) -> InputError:
        return InputError(": ".join(filter(None, (str(self.file), self.key, cause))))

    def child(self, name: str, node: yaml.Node) -> _Entry:
        return _Entry(self.file, f"{self.key}.{name}".removeprefix("."), node)


class Section:
    """The mappings that give one section its values, in order of precedence. There may be none.

    A key may be dotted, to reach into subsections. Reading a bad value raises `InputError`.
    """

    def __init__(self, mappings: Sequence[_Entry], place: str) -> None:
        self._mappings = [entry for entry in mappings if entry.node.tag != _NULL_TAG]
        self._place = place
        self.is_present = bool(mappings)
        for entry in self._mappings:
            if not isinstance(entry.node, yaml.MappingNode):
                raise entry.error("must hold `key: value` lines")

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        """Return the top level of the files, given in the order of OCUDU's `-c` flags."""
        roots = [_Entry(path, "", node) for path in paths if (node := _compose(path))]
        return cls(roots[::-1], f"{', '.join(map(str, paths))}: ")

    def over(self, defaults: Section) -> Section:
        """Return this section, with the values of `defaults` where it has none."""
        return Section([*self._mappings, *defaults._mappings], self._place)

    def section(self, key: str) -> Section:
        return Section(list(self._entries(key)), f"{self._place}{key}.")

    def items(self, key: str, limit: int) -> list[Section]:
        """Return the sections in a list, which may have at most `limit`."""
        if not (entry := self._first(key)):
            return []
        if not isinstance(entry.node, yaml.SequenceNode):
            raise entry.error("must be a list, with `-` before each item")
        if len(entry.node.value) > limit:
            raise entry.error(f"must have at most {limit} items")
        items = (_Entry(entry.file, f"{entry.key}[{i}]", n) for i, n in enumerate(entry.node.value))
        return [Section([item], f"{item.file}: {item.key}.") for item in items]

    def value[T](self, key: str, default: T, parse: Callable[[str], T], expected: str) -> T:
        """Return a scalar as `parse` reads it. `expected` is said if that raises `ValueError`."""
        if not (entry := self._first(key)):
            return default
        if not isinstance(entry.node, yaml.ScalarNode):
            raise entry.error(f"must be {expected}, not a list or a section")
        try:
            return parse(entry.node.value)
        except ValueError:
            raise entry.error(
                f"must be {expected}, not {entry.node.value[:_MAX_SHOWN]!r}"
            ) from None

    def integer(
        self, key: str, default: int, low: int, high: int, parse: Callable[[str], int] = c_integer
    ) -> int:
        def bounded(text: str) -> int:
            if not low <= (number := parse(text)) <= high:
                raise ValueError
            return number

        return self.value(key, default, bounded, f"an integer from {low} to {high}")

    def flag(self, key: str, default: bool) -> bool:
        return self.value(key, default, _boolean, "true or false")

    def text(self, key: str, default: str) -> str:
        return self.value(key, default, str, "text")

    def choice[T: str](self, key: str, default: T, choices: Sequence[T]) -> T:
        expected = f"one of {', '.join(choices)}"
        return self.value(key, default, lambda t: choices[choices.index(t.lower())], expected)

    def has(self, key: str) -> bool:
        return self._first(key) is not None

    def error(self, key: str, cause: str) -> InputError:
        """Return an error that names where the key is set, or else where it could be."""
        entry = self._first(key)
        return entry.error(cause) if entry else InputError(f"{self._place}{key}: {cause}")

    def _first(self, key: str) -> _Entry | None:
        return next((entry for entry in self._entries(key) if entry.node.tag != _NULL_TAG), None)

    def _entries(self, key: str) -> Iterator[_Entry]:
        parent, _, name = key.rpartition(".")
        for mapping in (self.section(parent) if parent else self)._mappings:
            for key_node, node in mapping.node.value:
                entry = mapping.child(str(key_node.value)[:_MAX_SHOWN], node)
                # Within a list OCUDU passes over these two, so it does not do what the file says.
                if key_node.tag == _MERGE_TAG:
                    raise entry.error("OCUDU does not merge mappings; write the keys out")
                if key_node.value == name:
                    yield entry
                elif isinstance(key_node.value, str) and key_node.value.lower() == name.lower():
                    raise entry.error(f"OCUDU spells this key {name}")


def _compose(path: Path) -> yaml.Node | None:
    """Return a file's first document, with its scalars as text, or None if it has none."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: over {MAX_FILE_BYTES // 2**20} MiB, so no gNB's configuration")
    text = data.decode("utf-8-sig", "replace")
    text = _SEPARATION.sub(lambda blanks: " " * len(blanks[0]), text)
    try:
        root: yaml.Node | None = next(yaml.compose_all(text, yaml.SafeLoader), None)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"{path}: {line}not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not YAML in UTF-8: it has control characters") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    if root and _is_too_large(root):
        raise InputError(f"{path}: over {_MAX_NODES} YAML nodes, once aliases are expanded")
    return root


def _is_too_large(root: yaml.Node) -> bool:
    nodes = [root]
    for node in nodes:  # breadth first, so the list grows
        if isinstance(node, yaml.SequenceNode):
            nodes.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            nodes.extend(part for pair in node.value for part in pair)
        if len(nodes) > _MAX_NODES:
            return True
    return False
