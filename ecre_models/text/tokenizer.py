"""An encoder's tokenizer, set up for users' text."""

from collections.abc import Sequence

import tokenizers


class Tokenizer:
    """Never pads or truncates, and reads a typed `[SEP]` as the five characters that it is."""

    def __init__(self, definition: str) -> None:
        self.definition = definition
        self._tokenizer = tokenizers.Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self.cls: int
        self.sep: int
        self.cls, self.sep = self._tokenizer.encode("").ids
        self.unknown = self._tokenizer.token_to_id(getattr(self._tokenizer.model, "unk_token", ""))

    def encode(self, texts: Sequence[str]) -> list[tokenizers.Encoding]:
        """Token ids and character offsets for each text, with no special tokens."""
        return [self._tokenizer.encode(text, add_special_tokens=False) for text in texts]

    def ids(self, text: str) -> list[int]:
        return list(self.encode([text])[0].ids)
