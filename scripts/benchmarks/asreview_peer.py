"""Rank a review with ASReview's default model. Run by `ranking.py`, under a Python that has ASReview.

Standard input is JSON: the review's CSV file, and the ids of each set of training records. Standard output has,
for each set, every id of the review from most to least relevant.
"""

import json
import sys

import asreview
import pandas
from asreview.models.models import get_ai_config

if __name__ == "__main__":
    job = json.load(sys.stdin)
    table = pandas.read_csv(job["file"], dtype=str, keep_default_na=False)
    cycle = asreview.ActiveLearningCycle.from_meta(get_ai_config("elas_u4")["value"])
    features, truth = cycle.transform(table), (table["label"] == "include").to_numpy(int)
    orders = []
    for ids in job["training"]:
        known = table["id"].isin(ids).to_numpy()
        orders.append(table["id"].iloc[cycle.fit(features[known], truth[known]).rank(features)].tolist())
    json.dump(orders, sys.stdout)
