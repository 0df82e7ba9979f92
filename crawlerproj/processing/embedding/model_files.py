"""Picks the files that search needs from those of a model's folder or hub repository."""

import json
import platform
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from crawlerproj.core.model.errors import Unavailable

TOKENIZER = "tokenizer.json"
_CONFIGS = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
_THIS_CPU = "arm64" if platform.machine().lower() in ("arm64", "aarch64") else "avx2"
# Quantised files come first, because they are a quarter of the size and faster.
_ONNX_NAMES = ("*_quantized", f"*int8_{_THIS_CPU}", "*_int8", "*_uint8", "model", "*")
_WEIGHTS = (
    *(f"{folder}{name}.onnx" for name in _ONNX_NAMES for folder in ("onnx/", "")),
    "model.safetensors",
)


@dataclass(frozen=True, slots=True)
class ModelFiles:
    name: str
    folder: Path
    weights: Path
    is_default: bool = False

    def config(self, file: str) -> Any:
        """Return the content of a JSON file, or an empty dict if the model has no such file."""
        try:
            return json.loads((self.folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise Unavailable(f"its {file} is not valid JSON ({error})") from error


def needed_files(available: Collection[str]) -> list[str]:
    """Return the files to use, with the weights first. All paths are relative."""
    matches = (file for each in _WEIGHTS for file in sorted(available) if fnmatchcase(file, each))
    if (weights := next(matches, None)) is None:
        raise Unavailable("it has neither an ONNX file nor model.safetensors")
    if TOKENIZER not in available:
        raise Unavailable(f"it has no {TOKENIZER}")
    # A large ONNX model keeps its numbers in a second file.
    others = (f"{weights}_data", f"{weights}.data", TOKENIZER, *_CONFIGS)
    return [weights, *(file for file in others if file in available)]


def files_in_folder(folder: Path) -> ModelFiles:
    paths = (*folder.glob("*"), *folder.glob("*/*"))
    available = {path.relative_to(folder).as_posix() for path in paths if path.is_file()}
    return ModelFiles(folder.resolve().name, folder, folder / needed_files(available)[0])
