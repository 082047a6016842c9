"""The building blocks of the Asset Administration Shell's JSON, metamodel 3."""

import re
from collections.abc import Iterable
from typing import Any

Element = dict[str, Any]

_LONGEST_ID_SHORT = 128
_LONGEST_TEXT = 1023
# The metamodel takes only the characters that XML does.
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def id_short(name: str) -> str:
    """A letter and then letters, digits and _, two at least, as every version takes it."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    return (plain if re.match(r"[A-Za-z].", plain) else f"x_{plain}")[:_LONGEST_ID_SHORT]


def clean(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def english(text: str, longest: int = _LONGEST_TEXT) -> list[Element]:
    return [{"language": "en", "text": clean(text)[:longest]}]


def external(identifier: str) -> Element:
    return {"type": "ExternalReference", "keys": [{"type": "GlobalReference", "value": identifier}]}


def prop(name: str, meaning: str, value_type: str, value: str | None = None) -> Element:
    given = {"value": clean(value)} if value else {}
    return _element("Property", name, meaning) | {"valueType": value_type, **given}


def phrase(name: str, meaning: str, text: str) -> Element:
    return _element("MultiLanguageProperty", name, meaning) | {"value": english(text)}


def collection(name: str, meaning: str, members: Iterable[Element]) -> Element:
    # An empty list is not allowed.
    given = {"value": value} if (value := list(members)) else {}
    return _element("SubmodelElementCollection", name, meaning) | given


def submodel(name: str, meaning: str, identifier: str, members: list[Element]) -> Element:
    own = {"id": identifier, "kind": "Instance", "submodelElements": members}
    return _element("Submodel", name, meaning) | own


def _element(kind: str, name: str, meaning: str) -> Element:
    return {"modelType": kind, "idShort": name, "semanticId": external(meaning)}
