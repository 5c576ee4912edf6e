"""The document model. A message's values may be mathematics, a work to cite, or a table or figure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from gamkit.messages import Message
from gamkit.report.document.notation import Math


@dataclass(frozen=True)
class Span:
    """Citations and links lead to their `anchor`."""

    kind: Literal["text", "italic", "math", "citation", "link"]
    text: str = ""
    math: Math | None = None
    anchor: str = ""


Text: TypeAlias = Message | Math | Span | str
P_VALUE = Span("italic", "p")


@dataclass(frozen=True)
class Work:
    authors: str
    year: int
    title: str
    journal: str
    volume: str
    pages: str


@dataclass(frozen=True, eq=False)
class Heading:
    text: Text
    level: int = 1
    numbered: bool = True


@dataclass(frozen=True, eq=False)
class Paragraph:
    """A `continued` paragraph carries on after an equation, without an indent."""

    text: Text
    style: Literal["body", "continued", "title", "subtitle", "warning", "reference"] = "body"


@dataclass(frozen=True, eq=False)
class Equation:
    math: Math


@dataclass(frozen=True, eq=False)
class Table:
    """The first `text_columns` columns hold words, and the others numbers."""

    caption: Message
    header: list[Text]
    rows: list[list[Text]]
    text_columns: int = 1
    note: Message | None = None


@dataclass(frozen=True, eq=False)
class Figure:
    caption: Message
    path: Path


Block: TypeAlias = Heading | Paragraph | Equation | Table | Figure
