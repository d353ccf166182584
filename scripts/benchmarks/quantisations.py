"""Compare quantisations of one model on the same records.

    python scripts/benchmarks/quantisations.py WORK REVIEW REFERENCE MODEL...

REVIEW is a folder with records.csv and criteria.txt. Each model is a name or a GGUF, and the first is the one that
the others are held against. Readings are kept in WORK, so a second run reads nothing again.
"""

import argparse
from pathlib import Path

import numpy as np
import reviews
from sklearn.metrics import roc_auc_score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("review", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--each", type=int, default=12, help="how many includes, and how many excludes")
    options = parser.parse_args()
    print("| Model | Answers | Log-odds: correlation | Mean shift | Spread about it | Same sign | AUC |")
    print("|---|---|---|---|---|---|---|")
    reference = None
    for model in options.models:
        work = options.work / Path(model).name
        review = reviews.read(options.review, work, model, options.each, options.each)
        pairs = sorted(zip(review.records, review.outputs, strict=True), key=lambda pair: pair[0].source_id)
        odds = np.array([list(output.odds.values()) for _, output in pairs])
        reference = odds if reference is None else reference
        auc = roc_auc_score([r.label == "include" for r, _ in pairs], [output.margin for _, output in pairs])
        # Each question's own level is taken out, since the decision layer learns that.
        ours, theirs = odds - odds.mean(axis=0), reference - reference.mean(axis=0)
        figures = (
            np.corrcoef(ours.ravel(), theirs.ravel())[0, 1],
            (odds - reference).mean(),
            (ours - theirs).std(),
            ((odds > 0) == (reference > 0)).mean(),
            auc,
        )
        print(f"| {work.name} | {odds.size} | {' | '.join(f'{x:.2f}' for x in figures)} |", flush=True)


if __name__ == "__main__":
    main()
