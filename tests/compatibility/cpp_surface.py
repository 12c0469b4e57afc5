"""Lists what a public C++ header declares. It knows only as much C++ as those headers use."""

import re
from collections import deque
from collections.abc import Iterator

NOISE = re.compile(
    r"//[^\n]*|/\*.*?\*/|^#[^\n]*|\[\[\w+\]\]|\b(?:inline|constexpr|__extension__)\b",
    re.DOTALL | re.MULTILINE,
)
TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|operator(?:\(\)|[^\w\s(]+)|::|~?\w+|\S')
OPENING = ("(", "[", "{", "<")
CLOSING = (")", "]", "}", ">")


def spell(tokens: list[str]) -> str:
    text = re.sub(r" ?(::|[<(\[]) ?", r"\1", " ".join(tokens))
    return re.sub(r" ([>)\],&*])", r"\1", text)


def split(tokens: list[str], separator: str) -> list[list[str]]:
    """At the separators that are outside brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        if token == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
        depth += (token in OPENING) - (token in CLOSING)
    return parts


def take_block(tokens: deque[str]) -> list[str]:
    """Up to the brace that closes one that was just taken."""
    inside: list[str] = []
    depth = 1
    while depth := depth + (tokens[0] == "{") - (tokens[0] == "}"):
        inside.append(tokens.popleft())
    tokens.popleft()
    return inside


def parameter_type(parameter: list[str]) -> str:
    """Without its name and default, and the same by value as by constant reference."""
    words = split(parameter, "=")[0]
    if len(words) > 1 and words[-1].isidentifier() and words[-2] != "::":
        words = words[:-1]
    return spell(words[1:-1] if words[0] == "const" and words[-1] == "&" else words)


def describe(words: list[str], scope: str) -> Iterator[str]:
    """A function has an entry for each number of arguments that it takes, so a new default removes none."""
    if not words or words[0] in ("friend", "class", "struct") or words[-1] == "delete":
        return
    if words[0] == "using":
        yield f"using {scope}{spell(words[1:])}"
        return
    head, *rest = split(split(words, "=")[0], "(")
    if not rest:
        yield f"{spell(head[:-1])} {scope}{head[-1]}"
        return
    inside, *after = split(words[len(head) + 1 :], ")")
    parameters = split(inside, ",") if inside else []
    suffix = " const" if after[0][:1] == ["const"] else ""
    for count in range(sum("=" not in parameter for parameter in parameters), len(parameters) + 1):
        types = ", ".join(map(parameter_type, parameters[:count]))
        yield f"{spell(head[:-1])} {scope}{head[-1]}({types}){suffix}".strip()


def read_scope(tokens: deque[str], scope: str, is_public: bool = True) -> Iterator[str]:
    words: list[str] = []
    while tokens:
        token = tokens.popleft()
        if token == ":" and words in (["public"], ["private"], ["protected"]):
            is_public, words = words == ["public"], []
        elif token == "{" and words.count("(") > words.count(")"):
            words += ["{", *take_block(tokens), "}"]
        elif token in (";", "{"):
            block = take_block(tokens) if token == "{" else None
            if is_public:
                yield from describe(words, scope) if block is None else describe_block(words, block, scope)
            words = []
        else:
            words.append(token)


def describe_block(words: list[str], block: list[str], scope: str) -> Iterator[str]:
    if words[0] == "extern":
        yield from read_scope(deque(block), scope)
    elif words[0] == "namespace":
        yield from read_scope(deque(block), f"{scope}{spell(words[1:])}::")
    elif words[0] == "enum":
        yield from (f"{scope}{words[2]}::{item[0]}" for item in split(block, ",") if item)
    elif words[0] in ("class", "struct"):
        yield f"type {scope}{spell(words[1:])}"
        yield from read_scope(deque(block), f"{scope}{words[1]}::", words[0] == "struct")
    else:
        yield from describe(words, scope)


def declarations(header: str) -> Iterator[str]:
    return read_scope(deque(TOKEN.findall(NOISE.sub("", header))), "")
