"""The table's texts as vectors.

Encoding them takes minutes, so those of the default models are shipped. After editing the table,
`python -m affordance.language.embeddings` writes them anew.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize
from tqdm import tqdm

from affordance.backbones.loading import load
from affordance.backbones.protocols import Encoder
from affordance.backbones.runtime import CPU, Runtime
from affordance.hashes import digest
from affordance.language.colours import COLOURS
from affordance.language.table import Entry, read_descriptions, read_table
from affordance.presets import OWL, SENTENCES, SIGLIP, Model

FOLDER = Path(__file__).with_name("vectors")
_BATCH = 128


def object_text(name: str) -> str:
    return f"a photo of a {name}."


def object_texts(table: Sequence[Entry] = ()) -> list[str]:
    """Without a `table`, the shipped one's."""
    return [object_text(entry.name) for entry in table or read_table()]


def caption_texts(table: Sequence[Entry] = ()) -> list[str]:
    return [entry.caption(part) for entry in table or read_table() for part in entry.parts]


def colour_texts() -> list[str]:
    return [f"a photo of a {colour} object." for colour in COLOURS]


def word_texts() -> list[str]:
    """The table's names and actions, and the descriptions."""
    parts = [part for entry in read_table() for part in entry.parts]
    words = {text for part in parts for text in (part.name, *part.actions, *part.other_actions)}
    return sorted({*words, *(entry.name for entry in read_table()), *read_descriptions()})


SHIPPED = (
    *((SIGLIP, texts) for texts in (object_texts, caption_texts, colour_texts)),
    (OWL, object_texts),
    (SENTENCES, word_texts),
)


def shipped_file(model: Model, texts: Sequence[str]) -> Path:
    """Named after all that it depends on, so a stale file is never read."""
    return FOLDER / f"{digest(model.id, model.revision, *texts)[:16]}.safetensors"


@cache
def vectors(model: Model | Encoder, runtime: Runtime, listing: Callable[[], list[str]]) -> Tensor:
    """float32 (n, d), unit rows: one for each text of the `listing`."""
    texts = listing()
    if isinstance(model, Model) and (path := shipped_file(model, texts)).exists():
        return normalize(load_file(path)["directions"].float(), dim=1)
    return _encoded(model, runtime, texts)


def vectors_of(
    texts: Sequence[str], model: Model | Encoder, runtime: Runtime, listing: Callable[[], list[str]]
) -> Tensor:
    """As `vectors`, for any texts. Only those that the `listing` lacks are encoded."""
    rows, listed = vectors(model, runtime, listing), listing()
    if texts == listed:
        return rows
    if new := sorted(set(texts) - set(listed)):
        rows = torch.cat([rows, _encoded(model, runtime, new)])
    row = {text: n for n, text in enumerate(listed + new)}
    return rows[[row[text] for text in texts]]


def _encoded(model: Model | Encoder, runtime: Runtime, texts: Sequence[str]) -> Tensor:
    encoder = load(model, runtime) if isinstance(model, Model) else model
    starts = tqdm(range(0, len(texts), _BATCH), "Encoding the parts table", delay=5)
    return torch.cat([encoder.texts(texts[i : i + _BATCH]) for i in starts])


def write_shipped() -> None:
    needed = {shipped_file(m, texts()): vectors(m, CPU, texts) for m, texts in SHIPPED}
    for stale in set(FOLDER.iterdir()) - set(needed):
        stale.unlink()
    for path, rows in needed.items():
        directions = (127 * rows / rows.abs().amax(1, keepdim=True)).round().to(torch.int8)
        save_file({"directions": directions}, path)


if __name__ == "__main__":
    write_shipped()
