"""Set up, then run the tests, several files at a time. Any arguments go to pytest; `-n 0` runs them in turn."""

import os
import sys

from environment import prepare, run

if __name__ == "__main__":
    prepare("smollm2-135m")
    # Each worker has a core, so its model and its linear algebra get one thread.
    for name in ("LOCALCAL_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    run("-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "loadfile", *sys.argv[1:])
