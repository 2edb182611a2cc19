"""One emotion-cause model's weights at the paper's δ, and at the δ that validation chooses.

python benchmarks/deltas.py MODEL VALID TEST [--raw CORPUS.jsonl]
"""

import argparse
import json
from pathlib import Path

import ecre_models
from ecre_models.evaluation import best_threshold, figures, sweep
from ray_jobs.inputs.labelled import Labelled
from ray_jobs.storage import Location


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "valid", "test"):
        parser.add_argument(name)
    parser.add_argument("--raw", type=Path, help="unlabelled text, in which findings are counted")
    arguments = parser.parse_args()
    model = ecre_models.load(arguments.model)
    kind, manifest = type(model.task), model.task.manifest
    valid, test = (
        Labelled.read(Location.parse(path), kind).documents
        for path in (arguments.valid, arguments.test)
    )
    for setting in (0.5, None):
        method = manifest.method | {"threshold": setting}
        task = kind(manifest.model_copy(update={"method": method}), model.task.tokenizer)
        model.task = task
        lowest = [result.findings for result in model.extract(valid, task.thresholds[0])]
        delta, score = best_threshold(task, sweep(task, valid, lowest))
        model.tokens.clear()
        pairs = figures(task, test, [result.findings for result in model.extract(test, delta)])[0]
        print(
            f"δ {delta}: validation F1 {score.f1:.2f}; test F1 {pairs.model.f1:.2f}, "
            f"baseline {pairs.baseline.f1:.2f}, from {model.tokens.total():,} tokens"
        )
        if arguments.raw:
            texts = [json.loads(line)["text"] for line in arguments.raw.read_bytes().splitlines()]
            found = sum(len(result.findings) for result in model.extract(texts, delta))
            print(f"    {found} findings in {len(texts)} raw texts")


if __name__ == "__main__":
    main()
