"""Text as people type it, and as Notepad, Word and spreadsheets then change it."""

import re
import unicodedata

import webencodings

OPENING_QUOTES = "“„‘‚«"  # noqa: RUF001
CLOSING_QUOTES = "”“’‘»"  # noqa: RUF001
# No-break, figure and narrow no-break.
HARD_SPACES = "\u00a0\u2007\u202f"

_QUOTED = re.compile(f"[{OPENING_QUOTES}]([^{CLOSING_QUOTES}]*)[{CLOSING_QUOTES}]")
_DASHES = re.compile("[\u2010-\u2015\u2212]")
_DECIMAL_COMMA = re.compile(r"(-?\d+),(\d+)(\D*)")
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}(?!\d)")
_DAY, _MONTH = r"\d{1,2}", r"[^\W\d_]{3,5}\.?"
# Such as 10-Jan, 01. Okt, 01.X, Nov-20, 1/10/2027, 1/10, 01.10 and 1月10日.
_DATE = re.compile(
    rf"{_DAY}[-./ ]+({_MONTH}|[IVX]+)|{_MONTH}[-./ ]+{_DAY}|\d+[-./] ?\w+[-./] ?\d+\.?( [\d:]+)?"
    rf"|{_DAY}/{_DAY}|0\d\.\d\d\.?|{_DAY}\.{_DAY}\.|{_DAY}[月월] ?{_DAY}[日일]"
)


class NotTextError(ValueError):
    def __init__(self, line: int) -> None:
        self.line = line


def as_text(content: bytes) -> str:
    """UTF-8, or the UTF-16 that a byte-order mark declares. Raises NotTextError."""
    try:
        return webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError as error:
        raise NotTextError(error.object.count(b"\n", 0, error.start) + 1) from None


def unquoted(text: str) -> str:
    """Without typographic quotes round the whole."""
    return match[1] if (match := _QUOTED.fullmatch(text)) else text


def plain_dashes(text: str) -> str:
    return _DASHES.sub("-", text)


def folded(text: str) -> str:
    """Equal for texts that differ only in case, or in how accents, spaces and dashes are coded."""
    return plain_dashes(unicodedata.normalize("NFKC", text)).casefold()


def plain_name(text: str) -> str:
    """With single plain spaces, plain dashes, and accents in one piece."""
    return " ".join(plain_dashes(unicodedata.normalize("NFC", text)).split())


def may_be_thousands(text: str) -> bool:
    return bool(_MAYBE_THOUSANDS.match(text))


def with_decimal_point(text: str) -> str:
    """A number, and any unit after it. Raises ValueError for one such as 1,200."""
    text = plain_dashes(text)
    if not (match := _DECIMAL_COMMA.fullmatch(text)):
        return text
    whole, part, unit = match.groups()
    if may_be_thousands(text):
        raise ValueError(f"'{text}' is ambiguous; write {whole}{part} or {whole}.{part}")
    return f"{whole}.{part}{unit}"


def looks_like_date(text: str) -> bool:
    """Whether a spreadsheet may have made this of a range or a decimal number."""
    return bool(_DATE.fullmatch(text))


def with_slashes(path: str) -> str:
    """Raises ValueError for a path that cannot be on this machine."""
    if re.search(r"[\x00-\x1f\x7f\x85]", path):
        raise ValueError(f"{path!r} holds a control character; write the path with /")
    if re.match(r"[A-Za-z]:[\\/]|\\\\", path):
        raise ValueError(f"'{path}' is a place on a Windows PC; write it relative to this file")
    return path.replace("\\", "/")
