"""Count a model's findings in unlabelled text, and print some at random, to be judged.

python benchmarks/sample_findings.py MODEL CORPUS.jsonl [--rows N] [--findings N]
"""

import argparse
import json
import random
from pathlib import Path

import ecre_models

AROUND = 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rows", type=int, help="read only this many, chosen at random")
    parser.add_argument("--findings", type=int, default=20)
    arguments, rng = parser.parse_args(), random.Random(0)

    texts = [json.loads(line)["text"] for line in arguments.corpus.read_bytes().splitlines()]
    texts = rng.sample(texts, arguments.rows or len(texts))
    results = ecre_models.load(arguments.model).extract(texts)
    found = [(text, f) for text, r in zip(texts, results, strict=True) for f in r.findings]
    rows, ok = sum(bool(r.findings) for r in results), sum(r.status == "ok" for r in results)
    print(f"{len(found)} findings in {rows} of {len(texts)} rows ({ok} ok)")
    for text, finding in rng.sample(found, min(arguments.findings, len(found))):
        words = [value for _, value in finding if isinstance(value, str)]
        print(f"\n{finding.score:.2f}", *words, sep=" | ")
        for start in (value for name, value in finding if name.endswith("_start")):
            print("    ", *text[max(start - AROUND, 0) : start + 2 * AROUND].split())


if __name__ == "__main__":
    main()
