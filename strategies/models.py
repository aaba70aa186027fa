"""Model files: safetensors, with the card and the learner's other state as JSON in the header."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from kernels.errors import UserError
from kernels.files import replacing
from kernels.net import Weights
from strategies.learner import Card

FORMAT = 2


class SavedModel(NamedTuple):
    card: Card
    state: dict[str, Any]
    tensors: Weights

    def under(self, prefix: str) -> Weights:
        return {name.removeprefix(prefix): t for name, t in self.tensors.items() if name.startswith(prefix)}


def write(path: Path, model: SavedModel) -> None:
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in model.tensors.items()}
    text = json.dumps({"card": model.card.model_dump(), "state": model.state})
    header = {"format": FORMAT, "checksum": _checksum(text, tensors), "text": text}
    with replacing(path) as draft:
        # One key, because safetensors orders several by chance, and the same model should be the same file.
        save_file(tensors, draft, {"model": json.dumps(header)})


def read(path: Path) -> SavedModel:
    with _opened(path) as (file, header):
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _checksum(header["text"], tensors) != header["checksum"]:
            raise ValueError("its checksum is wrong")
        contents = json.loads(header["text"])
        return SavedModel(Card(**contents["card"]), contents["state"], tensors)


def read_card(path: Path) -> Card:
    return read(path).card


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    path.open("rb").close()  # the usual error for a file that is missing or may not be read
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})["model"])
            if header["format"] > FORMAT:
                raise UserError(f"{path} was written by a newer version of this program (format {header['format']}).")
            yield file, header
    except (SafetensorError, KeyError, TypeError, ValueError) as cause:
        detail = str(cause).splitlines()[0]
        raise UserError(f"{path} is damaged or is not a model of this program ({detail}).") from None


def _checksum(text: str, tensors: Weights) -> int:
    checksum = zlib.crc32(text.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].data, zlib.crc32(f"{name}{tensors[name].shape}".encode(), checksum))
    return checksum
