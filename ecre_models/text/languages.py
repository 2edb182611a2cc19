"""Which writing systems a text uses, and whether a corpus is English, Chinese or neither."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal

import regex

from ecre_models.data.records import Document
from ecre_models.text.markup import plain_words

Language = Literal["en", "zh", "other"]

# About a quarter of English running text, and little of any other language's.
_ENGLISH_WORD = regex.compile(
    "the|and|of|to|you|that|it|for|with|this|are|have|not|she|they|his|were|what|from|had|but|my|"
    "be|at|is|i"
)
_INNER_MARKS = '“”「」『』《》〈〉（）【】、·"()[]'


@cache
def _script(character: str) -> tuple[str, int] | None:
    """Return a letter's script and its weight. An ideograph says as much as three letters."""
    if not character.isalpha():
        return None
    letter = unicodedata.normalize("NFKC", character)[0]
    script = unicodedata.name(letter, "CJK").split()[0].lower()
    weight = 3 if unicodedata.east_asian_width(letter) == "W" else 1
    return "han" if script == "cjk" else script, weight


def count_scripts(text: str) -> Counter[str]:
    """Return the weighted number of letters that a text has in each script."""
    scripts: Counter[str] = Counter()
    for (script, weight), count in Counter(filter(None, map(_script, text))).items():
        scripts[script] += weight * count
    return scripts


def foreign_script(text: str, known: Collection[str]) -> str | None:
    """Return a text's main unknown script, if the known ones make up less than half of it."""
    # Most texts have no unknown script, which their distinct characters show quickly.
    if all(script in known for script, _ in filter(None, map(_script, set(text)))):
        return None
    scripts = count_scripts(text)
    foreign = Counter({script: n for script, n in scripts.items() if script not in known})
    return foreign.most_common(1)[0][0] if 2 * foreign.total() > scripts.total() else None


def main_scripts(documents: Sequence[Document]) -> list[str]:
    """Return the scripts that make up a third or more of at least one document in a hundred."""
    uses: Counter[str] = Counter()
    for scripts in (count_scripts(plain_words(document.content)) for document in documents):
        uses.update(script for script, n in scripts.items() if 3 * n >= scripts.total())
    return sorted(script for script, n in uses.items() if 100 * n >= len(documents))


def sample_of(documents: Sequence[Document]) -> list[str]:
    """Return the plain words of at most 2,000 documents, evenly spaced."""
    return [plain_words(one.content) for one in documents[:: 1 + len(documents) // 2000]]


def unused_marks(documents: Sequence[Document], endings: str = "") -> str:
    """Return the quotes, brackets and `endings` that under one document in a hundred has."""
    texts = sample_of(documents)
    if endings:  # These stand between a row's `clauses`, so only its `text` has them.
        texts = sample_of([Document(text=one.text) if one.text else one for one in documents])
    return "".join(
        m for m in _INNER_MARKS + endings if 100 * sum(m in text for text in texts) < len(texts)
    )


def language_of(documents: Sequence[Document]) -> Language:
    """Return whether a sample of the documents is English, Chinese or neither."""
    text = "\n".join(sample_of(documents))
    scripts = count_scripts(text)
    if scripts["han"] > 0.85 * scripts.total():
        return "zh"
    words = regex.findall(r"\p{L}+", text.lower())
    english = sum(bool(_ENGLISH_WORD.fullmatch(word)) for word in words)
    if scripts["latin"] > 0.95 * scripts.total() and english > 0.12 * len(words):
        return "en"
    return "other"
