"""The embedding model: texts to unit vectors, in ONNX Runtime."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from localcal.core.errors import ModelError
from localcal.models import catalogue, library, machine

TOKENS = 256  # the length that all-MiniLM-L6-v2 was made for


class Embedder:
    """Call it with texts for one mean-pooled unit row each. It reads the start of a longer text.

    Each text runs alone on one thread, so its vector depends on neither its batch nor the number of cores, and
    no time goes on padding.
    """

    def __init__(self, file: library.ModelFile) -> None:
        # ONNX Runtime reports to its maker from native code, past the gate's seal, unless this precedes its import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()  # for Windows' own tracing, which ignores the variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(file.path, options, ["CPUExecutionProvider"])
            tokeniser = Tokenizer.from_file(str(file.path.with_name(catalogue.TOKENISER)))
        except Exception as error:  # neither library has a narrower root
            raise ModelError(
                f"Cannot load the embedding model: {error}", f"Check the entry {file.name} in models.toml."
            ) from error
        tokeniser.padding, tokeniser.truncation = None, Truncation(file.context or TOKENS)
        self._tokeniser = tokeniser.compile()
        self._inputs = [one.name for one in self._session.get_inputs()]
        self.identity: str = file.sha256
        self.width: int = len(self._vector(""))

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        rows = np.empty((len(texts), self.width), np.float32)
        with ThreadPoolExecutor(machine.threads()) as pool:
            for index, vector in enumerate(pool.map(self._vector, texts)):
                rows[index] = vector
        return rows

    def _vector(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokeniser.encode(text, encode_special_tokens=True).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        mean: NDArray[np.float32] = states[0].mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean


def open_embedder() -> Embedder | None:
    """None if the model has not been pulled. A damaged one is an error. This never downloads."""
    return Embedder(library.locate(catalogue.EMBEDDER)) if library.has(catalogue.EMBEDDER) else None
