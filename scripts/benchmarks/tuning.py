"""Time llama.cpp's settings under localcal's own back end: python scripts/benchmarks/tuning.py REVIEW MODEL...

REVIEW is a folder with records.csv. The first model runs under each setting, and the others under the defaults.
The defaults run first and last, which shows the noise. The clock is processor time, summed over the threads.
"""

import argparse
import time
from contextlib import closing
from pathlib import Path
from typing import Any
from unittest.mock import patch

import llama_cpp
import numpy as np
import reviews

from localcal.core.prompts import Ask, Prompt, Slot
from localcal.models import llama_context
from localcal.models.select import open_backend

SETTINGS: dict[str, dict[str, int]] = {
    **{f"batch-{size}": {"n_batch": size, "n_ubatch": size} for size in (128, 1024)},
    "no-flash": {"flash_attn_type": llama_cpp.LLAMA_FLASH_ATTN_TYPE_DISABLED},
    "cache-q8": {"type_k": llama_cpp.GGML_TYPE_Q8_0, "type_v": llama_cpp.GGML_TYPE_Q8_0},
    "cache-f32": {"type_k": llama_cpp.GGML_TYPE_F32, "type_v": llama_cpp.GGML_TYPE_F32},
}
ASKS = tuple(
    Ask(f"\nIs this {what}? Answer Yes or No.", (Slot("answer", options=("Yes", "No")),))
    for what in ("a randomised trial", "a study of women", "a review")
)


def timed(model: str, changes: dict[str, int], prompts: list[Prompt]) -> tuple[float, list[float]]:
    """Tokens read per second of processor time, and each answer's log-odds."""
    start = llama_cpp.llama_init_from_model

    def changed(weights: Any, params: Any) -> Any:
        for name, value in changes.items():
            setattr(params, name, value)
        return start(weights, params)

    with (
        patch.object(llama_cpp, "llama_init_from_model", changed),
        patch.object(llama_context, "BATCH", changes.get("n_batch", llama_context.BATCH)),
        closing(open_backend(model)) as backend,
    ):
        list(backend.read([Prompt((), "Record: ", "A first pass.", ASKS[:1])]))
        began = time.process_time()
        answers = [answer for reading in backend.read(prompts) for answer in reading.answers]
        rate = sum(answer.tokens_read for answer in answers) / (time.process_time() - began)
    return rate, [one.logprobs["answer"]["Yes"] - one.logprobs["answer"]["No"] for one in answers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("review", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--bodies", type=int, default=2)
    parser.add_argument("--words", type=int, default=220, help="in each body; more stand in for a full text")
    parser.add_argument("--only", nargs="*", choices=list(SETTINGS), default=list(SETTINGS))
    options = parser.parse_args()
    words = " ".join(row["abstract"] for row in reviews.rows_of(options.review)).split()
    starts = range(0, options.bodies * options.words, options.words)
    prompts = [Prompt((), "Record: ", " ".join(words[at : at + options.words]), ASKS) for at in starts]
    first, *others = options.models
    trials = [(first, name) for name in options.only] + [(model, "default") for model in others]
    print("| Model | Setting | Tokens per core-second | Largest change in log-odds |\n|---|---|---|---|")
    usual = None
    for model, name in [(first, "default"), *trials, (first, "default")]:
        rate, odds = timed(model, SETTINGS.get(name, {}), prompts)
        usual = usual or odds
        change = abs(np.subtract(odds, usual)).max()
        print(f"| {Path(model).name} | {name} | {rate:.0f} | {change:.2f} |", flush=True)


if __name__ == "__main__":
    main()
