"""Common LaTeX as readable text. What is not understood stays as it was written."""

import re

from pylatexenc.latex2text import get_default_latex_context_db

# "$5 and $6" is money: a closing $ follows no space or sign, and precedes no digit.
_MATHS = re.compile(
    r"\$\$([^$]{1,2000})\$\$|\\\[(.{1,2000}?)\\\]|\\\((.{1,2000}?)\\\)"
    r"|(?<![\\\w])\$(?!\s)((?:[^$\n\\]|\\.){1,300}?)(?<![\s=+*/(-])\$(?![\w$])",
    re.DOTALL,
)
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
_ATOM = re.compile(r"-?(?:[\d.]+|[^\W\d_]|√[\d.]+)[⁰¹²³⁴⁵⁶⁷⁸⁹]*|\([^()]*\)")
_SCRIPTS = {
    "^": dict(zip("0123456789+-()ni∘", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱ°", strict=True)),
    "_": dict(zip("0123456789+-()", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎", strict=True)),
}
_FRACTIONS = {"frac", "dfrac", "tfrac", "cfrac"}
_WRAPPERS = {
    "boxed", "fbox", "mbox", "text", "textbf", "textit", "textrm", "mathrm", "mathbf", "mathit",
    "operatorname",
}  # fmt: skip
_SIZES = {"left", "right", "big", "Big", "bigg", "Bigg", "displaystyle"}
_FUNCTIONS = {"sin", "cos", "tan", "cot", "sec", "csc", "log", "ln", "exp", "lim", "gcd", "det"}
_SIGNS = {"!": "", ",": " ", ";": " ", ":": " ", " ": " ", **{sign: sign for sign in "$%&#_{}"}}
_WORDS = {"quad": " ", "qquad": " ", "bmod": "mod", "ne": "≠", "implies": "⇒"}
_ROOTS = {"": "√", "3": "∛", "4": "∜"}
_COMMANDS = get_default_latex_context_db()
_DEEPEST = 20
_LONGEST = 20_000


def readable(text: str) -> str:
    if len(text) > _LONGEST:
        return text
    parts, start = [], 0
    for found in _MATHS.finditer(text):
        formula = next(filter(None, found.groups()))
        parts += [_converted(text[start : found.start()], False), _converted(formula.strip(), True)]
        start = found.end()
    return "".join([*parts, _converted(text[start:], False)])


def _converted(text: str, is_maths: bool, depth: int = 0) -> str:
    return text if depth > _DEEPEST else _Reader(text, is_maths, depth).read()


class _Reader:
    def __init__(self, text: str, is_maths: bool, depth: int) -> None:
        self._text, self._is_maths, self._depth = text, is_maths, depth
        self._place = 0

    def read(self) -> str:
        parts: list[str] = []
        while token := _TOKEN.match(self._text, self._place):
            self._place = token.end()
            shown = self._shown(token[0], parts[-1][-1] if parts else "")
            if shown is None:
                self._place = token.end()
            parts += filter(None, [token[0] if shown is None else shown])
        return "".join(parts)

    def _shown(self, token: str, before: str) -> str | None:
        if token in _SCRIPTS and (self._is_maths or self._ahead("{")):
            return self._script(token)
        if token == "{" and self._ahead(",}"):
            self._place += 2
            return ","
        if not token.startswith("\\"):
            return None
        name = token[1:]
        if name in _FRACTIONS:
            return self._fraction(before)
        if name == "sqrt":
            return self._root()
        if name in _WRAPPERS:
            return self._argument(is_maths=not name.startswith("text"))
        if name in _SIZES:
            self._place += self._ahead(".")
            return ""
        if name in _FUNCTIONS:
            return name
        if name == "pmod":
            modulus = self._argument()
            return modulus and f"(mod {modulus})"
        if name in _SIGNS:
            return _SIGNS[name] if self._is_maths or name in "$%" else None
        return _WORDS.get(name) or _symbol(name)

    def _fraction(self, before: str) -> str | None:
        start = self._text.rfind("\\", 0, self._place)
        above, below = self._argument(single=True), self._argument(single=True)
        if above is None or below is None:
            return None
        fraction = f"{_grouped(above)}/{_grouped(below)}"
        # Bare, 2\frac{1}{2} would read as 21/2, and \frac{1}{2}x as 1/(2x).
        is_followed = re.compile(r"[\w(^!]|\\(?:pi|sqrt|left|.?frac)").match(
            self._text, self._place
        )
        is_a_divisor = self._text[:start].rstrip().endswith(("/", "÷", "\\div"))
        if is_followed or is_a_divisor or before in ("^", ")") or before.isalpha():
            return f"({fraction})"
        return f" {fraction}" if before.isdigit() else fraction

    def _root(self) -> str | None:
        order = re.compile(r"\[(\w{1,3})\]|").match(self._text, self._place)
        assert order is not None
        self._place = order.end()
        inside = self._argument(single=True)
        if inside is None:
            return None
        if (order[1] or "") not in _ROOTS:
            return f"{_grouped(inside)}^(1/{order[1]})"
        is_followed = self._text[self._place : self._place + 1].isalnum()
        return _ROOTS[order[1] or ""] + (f"({inside})" if is_followed else _grouped(inside))

    def _script(self, mark: str) -> str | None:
        script = self._argument()
        if not script:
            return None
        if all(character in _SCRIPTS[mark] for character in script):
            return "".join(_SCRIPTS[mark][character] for character in script)
        return mark + (script if len(script) == 1 else f"({script})")

    def _argument(self, *, is_maths: bool = True, single: bool = False) -> str | None:
        """A group in braces, or else one token. Only `single` takes one digit of a number."""
        if not self._ahead("{"):
            bare = re.compile(r" ?(\\[A-Za-z]+|\w)" if single else r" ?(\\[A-Za-z]+|\d+|\w)")
            if not (found := bare.match(self._text, self._place)):
                return None
            self._place = found.end()
            return _converted(found[1], is_maths, self._depth + 1)
        start, open_groups = self._place + 1, 0
        for brace in re.compile(r"\\.|[{}]").finditer(self._text, self._place, start + 1000):
            open_groups += {"{": 1, "}": -1}.get(brace[0], 0)
            if not open_groups:
                self._place = brace.end()
                return _converted(self._text[start : brace.start()], is_maths, self._depth + 1)
        return None

    def _ahead(self, text: str) -> bool:
        return self._text.startswith(text, self._place)


def _grouped(text: str) -> str:
    return text.strip() if _ATOM.fullmatch(text.strip()) else f"({text.strip()})"


def _symbol(name: str) -> str | None:
    """Only a command that stands for one character, since pylatexenc drops what it cannot show."""
    known = _COMMANDS.get_macro_spec(name) if len(name) > 1 else None
    shown = known.simplify_repl if known else None
    return shown if isinstance(shown, str) and len(shown) == 1 and not shown.isspace() else None
