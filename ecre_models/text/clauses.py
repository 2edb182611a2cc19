"""Cut Chinese or English prose into clauses, at punctuation."""

import regex
from pydantic import Field

from ecre_models.records import Span
from ecre_models.settings import Settings

_ABBREVIATION = r"\b(?:Mrs?|Ms|Dr|Prof|St|Jr|Sr|vs|e\.g|i\.e|[A-HJ-Z])"
_EDGE = r"""\s"“”„«»「」『』\p{Cf}"""
_TRIMMED = regex.compile(rf"[^{_EDGE}'‘’](?:.*[^{_EDGE}])?", regex.DOTALL)
_SAYS_SOMETHING = regex.compile(r"[^\p{P}\s]")


class Splitter(Settings):
    marks: str = Field(default="，。！？；：…", min_length=1)
    """These always end a clause."""

    ascii_marks: str = Field(default=",.!?;:", min_length=1)
    """These end one only at the end of a word, which spares `3.5`, `10:30` and URLs."""

    def split(self, text: str) -> list[Span]:
        """The span of each clause, without the punctuation, spaces and quotes around it."""
        spans, start = [], 0
        for stop, resume in [*(m.span() for m in self._boundary().finditer(text)), (len(text), 0)]:
            clause = _TRIMMED.search(text, start, stop)
            if clause and _SAYS_SOMETHING.search(clause.group()):
                spans.append(clause.span())
            start = resume
        return spans

    def _boundary(self) -> regex.Pattern[str]:
        marks, ascii_marks = regex.escape(self.marks), regex.escape(self.ascii_marks)
        return regex.compile(
            rf"""
              [{marks}]+
            | (?<![{ascii_marks}]) (?!(?<={_ABBREVIATION})\.)
              [{ascii_marks}]++ ['’)\]]*+ (?=[\s"”\p{{Han}}]|$)
            | (?<=\p{{Han}}) [{ascii_marks}]+
            | \n[^\S\n]*\n            # a blank line; one line break may only be a hard wrap,
            | (?<=\p{{Han}}) \r?\n    # but Chinese is seldom wrapped
            """,
            regex.VERBOSE,
        )
