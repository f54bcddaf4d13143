"""A user's text, as errors and notes show it."""

_MOST_LISTED = 20


def brief(text: str, limit: int = 40) -> str:
    """A user's text, quoted, short and on one line, for a message."""
    shown = "".join(char if char.isprintable() else " " for char in text[:limit]).strip()
    return f"'{shown}...'" if len(text) > limit else f"'{shown}'"


def listed(names: list[str]) -> str:
    shown, rest = names[:_MOST_LISTED], names[_MOST_LISTED:]
    return ", ".join(map(brief, shown)) + (f" and {len(rest):,} more" if rest else "")
