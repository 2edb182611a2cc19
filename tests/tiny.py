"""Tiny encoders, models and corpora."""

import json
import random
import re
import socket
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from benchmarks.gpu_check import toy
from ecre_models.data.records import Document
from ecre_models.tasks.emotion_cause.read_once.collate import TURNS
from ecre_models.tasks.registry import TASKS
from ecre_models.training.pretrained import untrained
from ray_jobs.config import user_layers
from ray_jobs.io.storage import Location
from ray_jobs.training.config import train_settings

FILLERS = ["the bus left", "it was noon", "they had tea", "the shop was open", "rain fell at night"]
FEELINGS = {"she was glad": "joy", "he was angry": "anger"}
REASONS = ["because of the letter", "because of the prize"]
GREETINGS = {"hello mum": "child_of", "hello boss": "works_for", "hello there": None}


def story(rng):
    """Fillers, and usually a feeling followed somewhere by its reason."""
    clauses, pairs = rng.choices(FILLERS, k=rng.randint(3, 6)), []
    if rng.random() < 0.8:
        emotion, cause = rng.sample(range(len(clauses)), 2)
        clauses[emotion], clauses[cause] = rng.choice([*FEELINGS]), rng.choice(REASONS)
        pairs = [{"emotion": emotion, "cause": cause, "category": FEELINGS[clauses[emotion]]}]
    return {"clauses": clauses, "pairs": pairs}


def dialogue(rng):
    greeting = rng.choice(list(GREETINGS))
    turns = [f"Guest: {greeting}", f"Host: {rng.choice(FILLERS)}", f"Guest: {rng.choice(FILLERS)}"]
    labels = [GREETINGS[greeting]] if GREETINGS[greeting] else []
    return {"turns": turns, "relations": [{"subject": "Guest", "object": "Host", "labels": labels}]}


def article(rng, is_related=None):
    """A person, later by surname, and a company. They share two sentences; one may relate them."""
    is_related = rng.random() < 0.6 if is_related is None else is_related
    surname, company = rng.choice(["Mum", "Tea"]), rng.choice(["Prize Shop", "Letter Shop"])
    full_name = f"{rng.choice(['Guest', 'Host'])} {surname}"
    link = "was the boss of" if is_related else "was glad at the"
    both = rng.sample([f"{surname} {link} {company}.", f"{surname} left {company}."], 2)
    text = " ".join(
        [f"{full_name} was there.", both[0], f"{rng.choice(FILLERS).capitalize()}.", both[1]]
    )
    mentions = [
        {
            "start": match.start(),
            "end": match.end(),
            "type": match.lastgroup,
            "entity": match.lastindex,
        }
        for match in re.finditer(f"(?P<person>{full_name}|{surname})|(?P<company>{company})", text)
    ]
    relations = [{"subject": 1, "object": 2, "labels": ["works_for"]}] if is_related else []
    return {"text": text, "mentions": mentions, "relations": relations}


def articles(count, seed=0):
    rng = random.Random(seed)
    return [article(rng) for _ in range(count)]


def labelled(task, count, seed=0):
    rng = random.Random(seed)
    return [(story if task == "emotion-cause" else dialogue)(rng) for _ in range(count)]


def corpus(count, seed=0):
    """Raw texts with ids: stories and dialogues in turn."""
    rng = random.Random(seed)
    texts = [
        "\n".join(dialogue(rng)["turns"]) if n % 2 else ", ".join(story(rng)["clauses"]) + "."
        for n in range(count)
    ]
    return [{"id": f"{seed}-{n}", "text": text} for n, text in enumerate(texts)]


def write(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        pq.write_table(pa.Table.from_pylist(rows), path, **options)
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def save_encoder(folder):
    words = " ".join([*FILLERS, *FEELINGS, *REASONS, *GREETINGS, "guest host"]).split()
    return toy.save_encoder(folder, [*words, *toy.QUERY_WORDS])


def untrained_model(task, encoder, *assignments, recipe="default", rows=None, seed=0):
    settings = train_settings(TASKS[task], recipe, user_layers(None, assignments, {}))
    documents = [Document.from_row(row) for row in rows or labelled(task, 20)]
    method, labels = TASKS[task].infer_config(settings.method, documents)
    model = untrained(TASKS[task], documents, method, labels, str(encoder), settings.encoder, seed)
    model.network.eval()
    return model


def logits_of(network, inputs):
    return network(network.collator.collate(inputs))


def loss_of(network, examples):
    logits = logits_of(network, [example.input for example in examples])
    return network.loss(logits, network.collator.targets(examples))


def teach(model, batches, rate=3e-3):
    """With no Ray. Each batch is a list of labelled rows."""
    optimizer, rng = torch.optim.Adam(model.network.parameters(), rate), random.Random(0)
    for rows in batches:
        documents = [model.task.training_document(Document.from_row(row)) for row in rows]
        optimizer.zero_grad()
        loss_of(model.network, [e for document in documents for e in document.draw(rng)]).backward()
        optimizer.step()
    return model


def talkative(task, encoder, recipe="default", seed=0):
    """An untrained model whose answers spread from no to yes, so that it has findings."""
    model = untrained_model(task, encoder, recipe=recipe, seed=seed)
    network = model.network
    classifier = network.classifier if task == "emotion-cause" else network.gate.classifier
    documents = [Document.from_row(row) for row in labelled(task, 20)]
    inputs = [
        e.input for document in documents for e in model.task.training_document(document).examples
    ]
    if getattr(model.task.method, "read_once", False):
        spread_each_turn(network, inputs)
        return model
    logits = []
    hook = classifier.register_forward_hook(lambda *call: logits.append(call[-1].flatten()))
    with torch.no_grad():
        for one in inputs:
            logits_of(network, [one])
        answers = torch.cat(logits) - classifier.bias.mean()
        classifier.weight *= 4 / answers.std()
        classifier.bias[:] = -4 * answers.median() / answers.std()
        if hasattr(network, "screen"):
            network.screen.bias[:] = 4
    hook.remove()
    return model


@torch.no_grad()
def spread_each_turn(network, inputs):
    for row, turn in enumerate(TURNS):
        own = [one for one in inputs if one.turn == turn]
        logits = torch.cat([logits_of(network, [one])[: one.clause_count] for one in own])
        logits -= network.classifier.bias[row]
        network.classifier.weight[row] *= 4 / logits.std()
        network.classifier.bias[row] = -4 * logits.median() / logits.std()


def save(model, folder, manifest=None):
    folder.mkdir(exist_ok=True)
    for name, content in model.files(manifest).items():
        (folder / name).write_bytes(content)
    return folder


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def copy(source, target):
    """A folder, between any two stores."""
    source, target = (Location.parse(str(folder)) for folder in (source, target))
    for name in source.files():
        (target / name).write((source / name).read())
    return target
