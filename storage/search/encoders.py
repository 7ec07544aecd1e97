"""The sentence encoder: MiniLM, int8, on onnxruntime. It is optional, and only `fetch` ever downloads it."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from storage.errors import IntrusiveError
from storage.files import read_toml
from storage.home import Home

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_MODEL_NAMES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 128
_MAX_CHARACTERS = 2000


class EncoderError(IntrusiveError):
    """The model's files are missing, damaged or could not be fetched."""


class Encoder:
    def __init__(self, model: Path, tokenizer: Path) -> None:
        from tokenizers import Tokenizer

        try:
            import onnxruntime  # An Intel Mac has none from Python 3.14 on.

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
            options.log_severity_level = 3
            self._session = onnxruntime.InferenceSession(
                str(model), options, providers=["CPUExecutionProvider"]
            )
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
            self._inputs = [entry.name for entry in self._session.get_inputs()]
            self.dimensions = len(self.encode_one("test"))
        except Exception as error:  # Both libraries raise plain exceptions of their own.
            raise EncoderError(f"The encoder in {tokenizer.parent} cannot be loaded: {error}") from None
        with model.open("rb") as file:
            # Stored vectors carry this, so that those of two encoders are never compared.
            self.id = hashlib.sha256(
                hashlib.file_digest(file, "sha256").digest() + tokenizer.read_bytes()
            ).hexdigest()[:16]

    def encode_one(self, text: str) -> "Vectors":
        """A unit vector. Texts are never batched, because int8 results shift with their neighbours."""
        import numpy as np

        tokens = self._tokenizer.encode(text[:_MAX_CHARACTERS])
        ids = np.array(
            [
                [token for token, real in zip(tokens.ids, tokens.attention_mask, strict=True) if real][
                    :_MAX_TOKENS
                ]
            ]
        )
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(None, {name: feeds[name] for name in self._inputs})[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def encode(self, texts: Sequence[str]) -> "Vectors":
        import numpy as np

        return np.array([self.encode_one(text) for text in texts], dtype=np.float32).reshape(
            -1, self.dimensions
        )


def _fetched_folder(home: Home) -> Path:
    return Path(home.path("models", "all-MiniLM-L6-v2"))


def encoder_files(home: Home) -> tuple[Path, Path] | None:
    """None if there is no encoder and the user has named none."""
    models = read_toml(home.config).get("models")
    named = str(models.get("encoder_folder", "")) if isinstance(models, dict) else ""
    folder = Path(home.root, os.path.expanduser(named)) if named else _fetched_folder(home)
    model = next((folder / name for name in _MODEL_NAMES if (folder / name).is_file()), None)
    if model and (folder / _TOKENIZER).is_file():
        return model, folder / _TOKENIZER
    if named:
        raise EncoderError(f"models.encoder_folder: {folder} must hold {_TOKENIZER} and {_MODEL_NAMES[0]}")
    return None


def has_encoder(home: Home) -> bool:
    try:
        return encoder_files(home) is not None
    except EncoderError:
        return False


def load_encoder(home: Home) -> Encoder | None:
    """Loaded once in a process, and again only if its files change."""
    files = encoder_files(home)
    return _loaded(*files, files[0].stat().st_mtime_ns) if files else None


@lru_cache(maxsize=1)
def _loaded(model: Path, tokenizer: Path, _version: int) -> Encoder:
    return Encoder(model, tokenizer)


def fetch(home: Home) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    home.folder("models")
    folder = _fetched_folder(home)
    try:
        for name in (_MODEL_NAMES[0], _TOKENIZER):
            hf_hub_download(REPOSITORY, name, local_dir=folder, token=False)
    except Exception as error:  # The hub's errors share no base class with those of its HTTP client.
        raise EncoderError(
            f"{REPOSITORY} could not be downloaded ({type(error).__name__}). Try again, or copy {_TOKENIZER} and "
            f"{_MODEL_NAMES[0]} into a folder and name it in models.encoder_folder."
        ) from None
    Encoder(folder / _MODEL_NAMES[0], folder / _TOKENIZER)
    return folder
