"""The README in a model's folder."""

import re
from collections.abc import Mapping

from ecre_models.manifest import Manifest

_TERMS = "Terms of the data"


def model_card(manifest: Manifest, training: Mapping[str, str]) -> str:
    """Return a model's card as Markdown. `training` has rows that say how the model was made."""
    facts = {
        **training,
        _TERMS: " The starting model's: ".join(manifest.terms),
        "Writing systems": ", ".join(manifest.scripts),
        "Window": f"{manifest.max_tokens} tokens",
        "Threshold": f"{manifest.threshold:g}",
        **{
            f"Threshold for `evaluate --candidates {mode}`": f"{value:g}"
            for mode, value in manifest.evaluation_thresholds.items()
        },
        "Labels": ", ".join(manifest.labels),
    }
    rows = [f"| {name} | {_literal(value)} |" for name, value in facts.items() if value]
    return "\n".join(
        [
            f"# An ecre model for {manifest.task}",
            "",
            "Apply it with `ecre extract INPUT OUTPUT --model THIS_FOLDER`.",
            "",
            "| | |",
            "|---|---|",
            *rows,
            "",
            "## Limits",
            "",
            "- The validation rows chose the epoch and the threshold, so expect less on new text.",
            "- It knows the kind of text that it learned from. Measure it on your own first.",
            "- It skips rows that are mostly in other writing systems.",
            "- It may miss a link between distant parts of a long text.",
            "- The terms of the encoder and of the training data also bind this model.",
            "",
        ]
    )


def terms_in_old_card(card: str) -> list[str]:
    """Return the data's terms from a card. A model up to format 3 has them only there."""
    rows = re.findall(rf"^\| {_TERMS} \| (.*) \|$", card, re.MULTILINE)
    return [re.sub(r"\\(.)", r"\1", row) for row in rows]


def _literal(text: str) -> str:
    """Escape users' text, such as a label or a path, so that it is not read as Markdown or HTML."""
    return "".join(f"\\{c}" if c in "\\`*_[]<>|&~!#" else c for c in " ".join(text.split()))
