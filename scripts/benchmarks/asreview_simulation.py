"""Simulate a review with ASReview's default model. Run by `screening.py`, under a Python that has ASReview.

The arguments are the review's CSV file and the seeds. Standard output is JSON: for each seed, the labels in the order
read, starting with one random include and one random exclude, and the seconds taken.
"""

import json
import sys
import time

import asreview
import numpy as np
import pandas
from asreview.models.models import get_ai_config

if __name__ == "__main__":
    table = pandas.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
    results = []
    for seed in map(int, sys.argv[2:]):
        began, random = time.perf_counter(), np.random.default_rng(seed)
        shuffled = table.iloc[random.permutation(len(table))].reset_index(drop=True)
        truth = (shuffled["label"] == "include").to_numpy(int)
        cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
        simulation = asreview.Simulate(shuffled, truth, cycle, print_progress=False)
        simulation.label([int(random.choice(np.flatnonzero(truth == side))) for side in (1, 0)])
        simulation.review()  # it ends at the last include
        read = [int(label) for label in simulation._results["label"]]
        results.append(
            {"labels": read + [0] * (len(truth) - len(read)), "seconds": time.perf_counter() - began}
        )
    json.dump(results, sys.stdout)
