"""A tiny encoder, and labelled rows that only a model which reads its question can get right."""

import re
import string
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from ecre_models.config import EncoderSettings, TrainingSettings
from ecre_models.data.records import Document
from ecre_models.evaluation.metrics import score_all
from ecre_models.extractor import Extractor
from ecre_models.nn.hardware import Hardware
from ecre_models.tasks.registry import TASKS
from ecre_models.training.pretrained import untrained
from ecre_models.training.stepper import Stepper

_CAUSES = {"glad": "prize", "angry": "letter"}
_FILLERS = ["bus", "tea", "rain"]
_RELATIONS = {"mum": "child_of", "boss": "works_for"}
QUERY_WORDS = ["is", "an", "emotion", "cause", "clause", "corresponding", "to"]
WORDS = [*_CAUSES, *_CAUSES.values(), *_FILLERS, *_RELATIONS, "guest", "hello", *QUERY_WORDS]

LEARNED_F1 = 95

NETWORKS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "read-once": ("emotion-cause", "default", {}),
    "MM-R": ("emotion-cause", "paper", {"queries": {"style": "pseudo"}}),
    "MRC-E2E": ("emotion-cause", "paper", {"variant": "MRC-E2E"}),
    "MM-R with distances": ("emotion-cause", "default", {"read_once": False}),
    "span-pair": ("relations", "default", {}),
    "SimpleRE": ("relations", "paper", {}),
    "SimpleRE with mentions": ("relations", "default", {"find_arguments": False}),
}
"""Every network, as a task, a recipe, and changes to the recipe's `method` settings."""


def story(rng: Random) -> dict[str, Any]:
    """Return two emotions and their two causes, in any order. Each emotion has its own cause."""
    clauses = [*_CAUSES, *_CAUSES.values(), *rng.sample(_FILLERS, rng.randint(0, 2))]
    rng.shuffle(clauses)
    pairs = [
        {"emotion": clauses.index(emotion), "cause": clauses.index(cause), "category": emotion}
        for emotion, cause in _CAUSES.items()
    ]
    return {"clauses": clauses, "pairs": pairs}


def greeting(rng: Random) -> dict[str, Any]:
    """Return three pairs in any order. A pair's label depends on its object, and on the text."""
    opening = rng.choice(["hello", "bus"])
    names = rng.sample([*_RELATIONS, "tea"], 3)
    relations = []
    for name in rng.sample(names, 3):
        labels = [_RELATIONS[name]] if opening == "hello" and name in _RELATIONS else []
        relations.append({"subject": "guest", "object": name, "labels": labels})
    text = " ".join([opening, "guest", *names])
    mentions = [
        {"start": word.start(), "end": word.end(), "type": "noun" if n else "speaker"}
        for n, word in enumerate(re.finditer(r"(?<= )\w+", text))
    ]
    return {"text": text, "relations": relations, "entity_pairs": relations, "mentions": mentions}


def documents(task: str, count: int, seed: int) -> list[Document]:
    """Return labelled documents for a task."""
    rng, row = Random(seed), story if task == "emotion-cause" else greeting
    return [Document.from_row(row(rng)) for _ in range(count)]


def save_encoder(folder: Path, words: Iterable[str] = WORDS) -> Path:
    """Write a BERT of two layers with random weights, which has a token for each of the words."""
    letters = string.ascii_lowercase + string.digits
    special = "[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"
    endings = (f"##{letter}" for letter in letters)
    vocabulary = dict.fromkeys([*special, *words, *letters, *endings, *string.punctuation])
    BertTokenizer(vocab={token: n for n, token in enumerate(vocabulary)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)
    return folder


def new_model(network: str, encoder: Path, hardware: Hardware) -> Extractor:
    """Return one of `NETWORKS`, untrained. It has its recipe's attention dropout, and no other."""
    name, recipe, changes = NETWORKS[network]
    task, rows = TASKS[name], documents(name, 20, seed=0)
    sections = task.recipes[recipe]
    method = task.method_type.model_validate(sections.get("method", {}) | changes)
    settings = EncoderSettings(**sections.get("encoder", {}), dropout=0)
    model = untrained(task, rows, *task.infer_config(method, rows), str(encoder), settings, seed=0)
    return Extractor(model.task, model.network, hardware)


def train_until_it_learns(model: Extractor, most_steps: int = 600) -> tuple[float, int]:
    """Train until fresh documents score over `LEARNED_F1`. Return the last F1, and the steps."""
    task, held_out = model.task, documents(model.task.name, 40, seed=-1)
    settings = TrainingSettings(learning_rate=3e-3, head_learning_rate=3e-3, warmup=0)
    stepper, f1 = Stepper(model, settings, 2 * most_steps), 0.0
    while f1 <= LEARNED_F1 and stepper.taken < most_steps:
        model.network.train()
        for _ in range(25):
            rows = documents(task.name, 8, seed=2 + stepper.taken)
            stepper.step([task.training_document(row) for row in rows])
        model.network.eval()
        findings = [result.findings for result in model.extract(held_out)]
        f1 = score_all(task.score, held_out, findings)[0].model.f1
    return f1, stepper.taken
