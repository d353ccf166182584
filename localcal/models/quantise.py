"""llama.cpp's quantiser, in a process of its own so that Ctrl-C stops it and its log becomes progress."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

from localcal.core.errors import ModelError
from localcal.core.progress import Progress, Step, silent


def quantise(source: Path, target: Path, kind: str, progress: Progress = silent) -> None:
    """`kind` is one of `catalogue.QUANTISATIONS`."""
    command = [sys.executable, "-P", "-m", __name__, str(source), str(target), kind]
    last = "it gave no reason"
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    ) as child:
        try:
            for line in child.stdout or ():
                last = line.strip() or last
                if counted := re.match(r"\[\s*(\d+)/\s*(\d+)\]", line):
                    progress(Step(f"Quantising to {kind}", int(counted[1]), int(counted[2]), "tensors"))
        except BaseException:
            child.kill()
            raise
    if child.returncode:
        raise ModelError(
            f"llama.cpp could not quantise the model: {last}",
            "Check the free disk space and memory, then run the same command again.",
        )


def _main(source: str, target: str, kind: str) -> int:
    import llama_cpp

    def relay(level: int, text: bytes, data: object) -> None:
        try:
            os.write(1, text)
        except OSError:  # the parent was killed
            os._exit(1)

    callback = llama_cpp.llama_log_callback(relay)
    llama_cpp.llama_log_set(callback, ctypes.c_void_p(0))
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    settings.max_buf_size = 256 << 20
    return int(llama_cpp.llama_model_quantize(source.encode(), target.encode(), ctypes.byref(settings)))


if __name__ == "__main__":
    raise SystemExit(_main(*sys.argv[1:]))
