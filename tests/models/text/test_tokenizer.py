import tokenizers

from ecre_models.text.tokenizer import Tokenizer


def test_a_typed_special_token_stays_text(encoder):
    tokenizer = Tokenizer((encoder / "tokenizer.json").read_text())
    assert tokenizer.ids("[SEP] [CLS]") == tokenizer.ids("[ sep ] [ cls ]")


def test_stored_truncation_and_padding_are_ignored(encoder):
    source = tokenizers.Tokenizer.from_file(str(encoder / "tokenizer.json"))
    source.enable_truncation(8)
    source.enable_padding(length=8)
    tokenizer = Tokenizer(source.to_str())
    assert [len(tokenizer.ids("tea " * count)) for count in (1, 20)] == [1, 20]
