"""Time, memory and work on one document, at 1, 10 and 100 times the usual length.

    python benchmarks/length.py MODEL DATA

DATA's first rows are joined into one raw text. Each length runs in a process of its own.
"""

import multiprocessing
import resource
import sys
import time

import ecre_models
from ray_jobs.io.labelled import Labelled
from ray_jobs.io.storage import Location, open_model


def measure(folder: str, text: str) -> None:
    model = ecre_models.load(folder)
    model.extract([text[:100]])
    model.infer.tokens.clear()
    started = time.perf_counter()
    model.extract([text])
    seconds = time.perf_counter() - started
    tokens = model.infer.tokens.total()
    ratio = tokens / len(model.task.tokenizer.ids(text))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{len(text):11}{seconds:9.2f}{peak:10}{tokens:13}{ratio:22.2f}", flush=True)


def main(folder: str, data: str) -> None:
    task = open_model(Location.parse(folder)).task_type
    documents = Labelled.read(Location.parse(data), task).documents
    texts = ["，".join(d.clauses) + "。" if d.clauses else d.content + "\n" for d in documents]
    usual = sum(map(len, texts)) // len(texts)
    print(" characters  seconds  peak MiB  tokens read  for each of the text", flush=True)
    for times in (1, 10, 100):
        arguments = folder, "".join(texts)[: usual * times]
        process = multiprocessing.get_context("spawn").Process(target=measure, args=arguments)
        process.start()
        process.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
