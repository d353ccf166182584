"""Tell a whole GGUF from a broken one by its header.

`gguf.GGUFReader` builds an array for each of the vocabulary's tokens, which takes seconds. This skips them.
"""

import math
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

from localcal.core.errors import ModelError

_STRING, _ARRAY = 8, 9
_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_LONGEST = 1 << 26


def context_length(path: Path) -> int | None:
    """The context that the model was trained for. Raises unless the file is a whole GGUF."""
    remedy = "Download or copy it again."
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"{path} is not a GGUF file.", remedy)
        try:
            metadata, end = _header(file)
        except (struct.error, KeyError, ValueError, TypeError, OverflowError, ZeroDivisionError) as error:
            raise ModelError(f"{path} is cut short, or its header is damaged.", remedy) from error
    if (size := path.stat().st_size) < end:
        raise ModelError(f"{path} is cut short: it has {size:,} of {end:,} bytes.", remedy)
    context = metadata.get(f"{metadata.get('general.architecture')}.context_length")
    return context if isinstance(context, int) else None


def _header(file: BinaryIO) -> tuple[dict[str, Any], int]:
    """The metadata without its arrays, and where the last tensor ends."""
    from gguf import GGML_QUANT_SIZES

    _version, tensors, pairs = _numbers(file, "IQQ")
    metadata = {}
    for _ in range(pairs):
        key = _value(file, _STRING)
        metadata[key] = _value(file, *_numbers(file, "I"))
    end = 0
    for _ in range(tensors):
        _value(file, _STRING)
        (rank,) = _numbers(file, "I")
        if not 1 <= rank <= 4:
            raise ValueError("rank")
        *shape, kind, offset = _numbers(file, f"{rank}QIQ")
        block, size = GGML_QUANT_SIZES.get(kind, (1, 0))  # a newer type is left for llama.cpp to judge
        end = max(end, offset + math.prod(shape) // block * size)
    return metadata, file.tell() + (-file.tell() % metadata.get("general.alignment", 32) + end if end else 0)


def _numbers(file: BinaryIO, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))


def _value(file: BinaryIO, kind: int) -> Any:
    if kind not in (_STRING, _ARRAY):
        return _numbers(file, _SCALARS[kind])[0]
    *item, count = _numbers(file, "Q" if kind == _STRING else "IQ")
    if count > _LONGEST:
        raise ValueError("length")
    if kind == _STRING:
        return file.read(count).decode(errors="replace")
    if item == [_STRING]:
        for _ in range(count):
            file.seek(struct.unpack("<Q", file.read(8))[0] % _LONGEST, os.SEEK_CUR)
    else:
        file.seek(count * struct.calcsize(_SCALARS[item[0]]), os.SEEK_CUR)
    return None
