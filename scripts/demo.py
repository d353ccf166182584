"""Set up, then run `localcal demo` with any arguments given."""

import sys

from environment import prepare, run

if __name__ == "__main__":
    prepare()
    run("-m", "localcal", "demo", *sys.argv[1:])
