"""llama.cpp's low-level API: sequences that share one cache, fed in batches."""

import ctypes
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp._ctypes_extensions import load_shared_library
from numpy.typing import NDArray

from localcal.core.errors import ModelError
from localcal.models import machine

Floats = NDArray[np.float32]

BATCH = 512
SEQUENCES = 64
LONGEST_SHARED = 32
# A recurrent layer keeps a whole state per sequence, used or not.
RECURRENT_SEQUENCES = 4

_ggml = load_shared_library("ggml-base", Path(llama_cpp.__file__).parent / "lib")
_ggml.ggml_get_name.argtypes = _ggml.ggml_nbytes.argtypes = [ctypes.c_void_p]
_ggml.ggml_get_name.restype = ctypes.c_char_p
_ggml.ggml_nbytes.restype = ctypes.c_size_t
_ggml.ggml_backend_tensor_get.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t]

# llama-cpp-python prints llama.cpp's log unless this logger's level is above it.
logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL + 1)


@dataclass(frozen=True)
class Feed:
    """Tokens to add to a sequence that already holds `position` of them.

    Fresh forks of one sequence name it as their `source`, and tokens that they all begin with are read once.
    """

    sequence: int
    position: int
    tokens: Sequence[int]
    source: int | None = None


@dataclass
class _Row:
    token: int
    position: int
    sequences: list[int]
    wanted: bool


@dataclass(frozen=True)
class Snapshot:
    """A sequence's cache, outside the context. With `bare`, the shared prefix is left out."""

    data: NDArray[np.uint8]
    bare: bool


def load_model(path: Path) -> Any:
    llama_cpp.llama_backend_init()
    params = llama_cpp.llama_model_default_params()
    params.n_gpu_layers = -1 if llama_cpp.llama_supports_gpu_offload() else 0
    # Mapped weights stay resident beside their repacked copy, and kill the process if the file is cut short.
    params.load_mode = llama_cpp.LLAMA_LOAD_MODE_NONE
    model = llama_cpp.llama_model_load_from_file(str(path).encode(), params)
    if not model:
        raise ModelError(
            f"llama.cpp cannot load {path.name}: the file is damaged, or is not a model that it knows.",
            "Pull or copy the model again.",
        )
    return model


def cell_bytes(model: Any) -> int:
    """About what the keys and values of one token take."""
    heads = llama_cpp.llama_model_n_head(model)
    usual = llama_cpp.llama_model_n_embd(model) // heads if heads else 0
    width = int(_fact(model, f"{_fact(model, 'general.architecture')}.attention.key_length") or usual)
    return int(llama_cpp.llama_model_n_layer(model) * llama_cpp.llama_model_n_head_kv(model) * width * 4)


def _fact(model: Any, key: str) -> str:
    buffer: Any = ctypes.create_string_buffer(256)
    llama_cpp.llama_model_meta_val_str(model, key.encode(), buffer, len(buffer))
    return str(buffer.value.decode())


class Context:
    """Sequences are only ever copied or dropped whole, which every kind of cache can do."""

    def __init__(self, model: Any, cells: int) -> None:
        self._width: int = llama_cpp.llama_model_n_embd(model)
        self._vocabulary: int = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(model))
        self.recurrent = llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model)
        self.sequences = RECURRENT_SEQUENCES if self.recurrent else SEQUENCES
        # The last layer's input. `llama_set_embeddings_layer_inp` gives the same tensor, but aborts the
        # process on architectures that lack the hook, Qwen2 among them.
        self._watched = f"l_out-{llama_cpp.llama_model_n_layer(model) - 2}".encode()
        self._hidden: list[Floats] | None = None
        self.shared: list[int] = []  # for each of the last feeds, the tokens that an earlier feed had brought
        params = llama_cpp.llama_context_default_params()
        params.n_ctx, params.n_batch, params.n_ubatch = cells, BATCH, BATCH
        params.n_seq_max = params.n_outputs_max = self.sequences
        params.kv_unified = True
        params.n_threads = params.n_threads_batch = machine.threads()
        params.cb_eval = self._callback = llama_cpp.ggml_backend_sched_eval_callback(self._watch)
        self._context: Any = llama_cpp.llama_init_from_model(model, params)
        if not self._context:
            raise ModelError(
                f"There is too little memory for a context of {cells} tokens.",
                "Close other programs, or lower `context` in review.toml.",
            )
        self._memory: Any = llama_cpp.llama_get_memory(self._context)
        self._batch = llama_cpp.llama_batch_init(BATCH, 0, self.sequences)
        # Python would swallow a Ctrl-C that arrived inside the callback on the main thread.
        self._worker = ThreadPoolExecutor(1)

    def _watch(self, tensor: int, asking: bool, _: int) -> bool:
        if asking:
            return self._hidden is not None and _ggml.ggml_get_name(tensor) == self._watched
        rows = np.empty(_ggml.ggml_nbytes(tensor) // 4, np.float32)
        _ggml.ggml_backend_tensor_get(tensor, rows.ctypes.data, 0, rows.nbytes)
        if self._hidden is not None:
            self._hidden.append(rows)
        return True

    def answer(self, feeds: Sequence[Feed]) -> list[Floats]:
        """Feed the tokens, and give the logits that follow each feed."""
        return self._decode(feeds, logits=True)

    def absorb(self, feeds: Sequence[Feed]) -> list[Floats | None]:
        """Feed the tokens, and give each feed's mean hidden state where the architecture shows one."""
        if self.recurrent and len(feeds) > 1:  # such models reorder a batch of several sequences
            return [state for feed in feeds for state in self.absorb([feed])]
        hidden = self._hidden = []
        try:
            self._decode(feeds, logits=False)
        finally:
            self._hidden = None
        lengths = [len(feed.tokens) for feed in feeds]
        if not hidden or sum(map(len, hidden)) != sum(lengths) * self._width:
            return [None] * len(feeds)
        parts = np.split(np.concatenate(hidden).reshape(-1, self._width), np.cumsum(lengths)[:-1])
        return [part.mean(axis=0) if len(part) else None for part in parts]

    def _rows(self, feeds: Sequence[Feed], logits: bool) -> list[_Row]:
        rows: list[_Row] = []
        begun: dict[tuple[int, ...], _Row] = {}
        self.shared = []
        for feed in feeds:
            self.shared.append(0)
            for offset, token in enumerate(feed.tokens):
                last = offset == len(feed.tokens) - 1
                row = _Row(token, feed.position + offset, [], logits and last)
                if feed.source is not None and offset < LONGEST_SHARED and not last and not self.recurrent:
                    row = begun.setdefault((feed.source, *feed.tokens[: offset + 1]), row)
                if row.sequences:
                    self.shared[-1] += 1
                else:
                    rows.append(row)
                row.sequences.append(feed.sequence)
        return rows

    def _decode(self, feeds: Sequence[Feed], *, logits: bool) -> list[Floats]:
        rows = self._rows(feeds, logits)
        found: list[Floats] = []
        batch = self._batch
        for start in range(0, len(rows), BATCH):
            chunk = rows[start : start + BATCH]
            batch.n_tokens = len(chunk)
            for index, row in enumerate(chunk):
                batch.token[index], batch.pos[index], batch.logits[index] = (
                    row.token,
                    row.position,
                    row.wanted,
                )
                batch.n_seq_id[index] = len(row.sequences)
                for place, sequence in enumerate(row.sequences):
                    batch.seq_id[index][place] = sequence
            if status := self._worker.submit(llama_cpp.llama_decode, self._context, batch).result():
                raise ModelError(
                    f"llama.cpp failed while reading (status {status}).",
                    "Free some memory, then run the same command.",
                )
            for index in (index for index, row in enumerate(chunk) if row.wanted):
                pointer: Any = llama_cpp.llama_get_logits_ith(self._context, index)
                found.append(np.ctypeslib.as_array(pointer, (self._vocabulary,)).copy())
        if not all(np.isfinite(row.max()) and row.max() > row.min() for row in found):
            raise ModelError("The model's output is void, so its file is damaged.", "Pull or copy it again.")
        return found

    def fork(self, source: int, target: int) -> None:
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def drop(self, sequence: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, -1, -1)

    def save(self, sequence: int, spare: int, shared: int = 0) -> Snapshot:
        """Copy a sequence out, less its first `shared` tokens where the cache can part with them."""
        bare = bool(shared) and not self.recurrent
        self.fork(sequence, spare)
        bare = bare and llama_cpp.llama_memory_seq_rm(self._memory, spare, 0, shared)
        data = np.empty(llama_cpp.llama_state_seq_get_size(self._context, spare), np.uint8)
        llama_cpp.llama_state_seq_get_data(self._context, np.ctypeslib.as_ctypes(data), len(data), spare)
        self.drop(spare)
        return Snapshot(data, bare)

    def restore(self, snapshot: Snapshot, sequence: int, prefix: int) -> None:
        data = np.ctypeslib.as_ctypes(snapshot.data)
        if not llama_cpp.llama_state_seq_set_data(self._context, data, len(data), sequence):
            raise ModelError("llama.cpp could not restore a record's state.", "Run the same command again.")
        if snapshot.bare:
            self.fork(prefix, sequence)

    def close(self) -> None:
        self._worker.shutdown()
        llama_cpp.llama_batch_free(self._batch)
        llama_cpp.llama_free(self._context)
