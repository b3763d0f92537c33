"""The task `banking12`: a description for each label, which classifies by the nearest embedding."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.real_tasks.task import Outcome, Row, Task, read_splits

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
OBJECTIVE = "Write a description for each label, so that more messages get the right label."
BACKGROUND = (
    "The text is one JSON object that maps each label to one string, its description. Its keys "
    "must stay as they are. A bank customer's message gets the label whose description is nearest "
    "to it, by the cosine of mean-pooled all-MiniLM-L6-v2 embeddings. Only the first "
    f"{MOST_TOKENS} tokens of a description are embedded, and the label itself is not. A message "
    "scores 1 if it gets the right label, and 0 if not."
)

Vector = NDArray[np.float32]
_LOCK = Lock()  # an evaluator's threads would each load the model, and embed the same descriptions


@cache
def _model() -> tuple[Any, Any]:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = hf_hub_download(MODEL, "onnx/model.onnx")
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return tokenizer, session


@cache
def _embedding(text: str) -> Vector:
    tokenizer, session = _model()
    ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    mean = session.run(None, inputs)[0][0].mean(axis=0)
    return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


def minilm(text: str) -> Vector:
    """Return the text's mean-pooled embedding, of length 1. A process embeds each text once."""
    with _LOCK:
        return _embedding(text)


def descriptions_of(text: str, labels: Sequence[str]) -> dict[str, str]:
    """Return each label's description, or raise `ValueError` with what is wrong with the text."""
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"The text is not valid JSON: {error}.") from None
    if not isinstance(found, dict):
        raise ValueError("The text is not a JSON object.")
    if found.keys() != set(labels):
        missing, unknown = sorted(set(labels) - found.keys()), sorted(found.keys() - set(labels))
        raise ValueError(f"The keys changed. Missing: {missing}. Unknown: {unknown}.")
    if others := [label for label in labels if not isinstance(found[label], str)]:
        raise ValueError(f"These descriptions are not strings: {others}.")
    return {label: found[label] for label in labels}


@dataclass(frozen=True)
class Classifier:
    """The scorer of a text of descriptions, on a row with a `text` and a `label`."""

    labels: tuple[str, ...]
    embed: Callable[[str], Vector] = minilm

    def __call__(self, text: str, row: Row) -> Outcome:
        try:
            descriptions = descriptions_of(text, self.labels)
        except ValueError as error:
            return Outcome(0, str(error))
        message, expected = self.embed(row["text"]), row["label"]
        cosines = {label: float(self.embed(each) @ message) for label, each in descriptions.items()}
        predicted = max(cosines, key=cosines.__getitem__)
        feedback = (
            f"Predicted {predicted} (cosine {cosines[predicted]:.3f}), "
            f"expected {expected} (cosine {cosines[expected]:.3f})."
        )
        return Outcome(float(predicted == expected), feedback)


def load(folder: Path) -> Task:
    """Return the task for a folder with seed.json and the three splits."""
    seed = json.loads((folder / "seed.json").read_text(encoding="utf-8"))
    text, scorer = json.dumps(seed, indent=2, ensure_ascii=False), Classifier(tuple(seed))
    return Task("banking12", text, OBJECTIVE, BACKGROUND, scorer, read_splits(folder))
