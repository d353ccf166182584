"""Set up, then run the tests. Any arguments go to pytest."""

import sys

from environment import prepare, run

if __name__ == "__main__":
    prepare("smollm2-135m")
    run("-m", "pytest", *sys.argv[1:])
