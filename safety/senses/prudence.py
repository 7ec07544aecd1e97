"""The retired ensemble of Tinker Learned Intuition. Its authors measured it below chance, so it is off by default."""

from collections import deque
from pathlib import Path

import numpy as np

from storage.errors import IntrusiveError

WINDOW = 32
ASK_FROM = 0.5
_ALLOW = 1


def model_files(folder: Path) -> list[Path]:
    """The projection, then the five networks."""
    spellings = [
        ["projection.onnx"],
        *([f"prudence-{letter}.onnx", f"prudence_{letter}.onnx"] for letter in "abcde"),
    ]
    found = [
        next((p for n in names for p in (folder / n, folder / "onnx" / n) if p.is_file()), None)
        for names in spellings
    ]
    if missing := [names[0] for names, path in zip(spellings, found, strict=True) if path is None]:
        raise IntrusiveError(f"guard.legacy_ensemble is on, but {folder} lacks {', '.join(missing)}.")
    return [path for path in found if path]


class Prudence:
    def __init__(self, folder: Path) -> None:
        files = model_files(folder)
        try:
            import onnxruntime

            self._projection, *self._networks = (onnxruntime.InferenceSession(str(path)) for path in files)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise IntrusiveError(f"The ensemble in {folder} cannot be loaded: {error}") from None
        self._window: deque[np.ndarray] = deque(maxlen=WINDOW)

    def judge(self, embedding: np.ndarray, alpha: float) -> str | None:
        """The reason to ask, if alpha times the mean chance of stop or escalate reaches a half."""
        try:
            self._window.append(self._projection.run(["output"], {"input": embedding[None]})[0][0])
            sequence = np.zeros((1, WINDOW, len(self._window[0])), np.float32)
            sequence[0, -len(self._window) :] = self._window
            feeds = {"sequence": sequence, "context": sequence[:, :-1], "current": sequence[:, -1]}
            outputs = [
                network.run(
                    ["gate_probabilities", "confidence", "ambiguity"],
                    {i.name: feeds[i.name] for i in network.get_inputs()},
                )
                for network in self._networks
            ]
        except Exception as error:
            raise IntrusiveError(
                f"The ensemble does not have the expected inputs and outputs: {error}"
            ) from None
        gate, confidence, ambiguity = (
            np.mean([np.ravel(each) for each in part], axis=0) for part in zip(*outputs, strict=True)
        )
        doubt = 1 - float(gate[_ALLOW])
        if alpha * doubt < ASK_FROM:
            return None
        detail = f"with confidence {confidence[0]:.2f} and ambiguity {ambiguity[0]:.2f}"
        return f"The legacy ensemble doubts this call: {doubt:.0%}, {detail}."
