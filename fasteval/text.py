"""Users' text and counts, as every message and view writes them."""

import unicodedata

# Persian and Indic spelling needs the two joiners. Other invisible characters can reorder or hide text.
_JOINERS = "\u200c\u200d"


def printable(text: str) -> str:
    """Spell out newlines, terminal escapes and the like, and the bytes of a file's name that are not UTF-8."""
    return text if text.isprintable() else "".join(map(_spelled, text))


def _spelled(char: str) -> str:
    if char.isprintable() or char in _JOINERS or unicodedata.category(char) == "Zs":
        return char
    if "\udc80" <= char <= "\udcff":  # Python holds a byte that it could not decode as one of these.
        return f"\\x{ord(char) - 0xDC00:02x}"
    return ascii(char)[1:-1]


def plural(count: int, noun: str) -> str:
    """Write a count with its noun: "1 row", "2,500 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
