import json
from dataclasses import replace

import numpy as np
import pytest

from localcal.calibration import decision
from localcal.calibration.head import Head
from localcal.core.records import Record
from localcal.tasks.contract import Contract, Policy
from localcal.tasks.harness import Output
from localcal.tasks.ranking import auc

CONTRACT = Contract(("topic",))


def review(includes, excludes, seed, *, question=1.0, state=2.0, words=0.1, picked="random"):
    """Readings in which each signal is as strong as asked."""
    random, records, outputs = np.random.RandomState(seed), [], []
    for at in range(includes + excludes):
        relevant = at < includes
        text = " ".join(
            f"{'key' if random.rand() < 0.1 + words * relevant else 'word'}{random.randint(30)}"
            for _ in range(30)
        )
        records.append(Record(at, "", "", text, label="include" if relevant else "exclude", picked=picked))
        margin = random.normal() + question * relevant
        vector = random.normal(size=16) + state * relevant / 4
        outputs.append(Output({"q": margin}, margin, "include", "", vector.astype("<f4").tobytes()))
    return records, outputs


def held_out_auc(fitted, **strengths):
    records, outputs = review(150, 150, 99, **strengths)
    return auc([record.label == "include" for record in records], fitted.head(records, outputs))


def test_the_head_beats_the_questions_and_its_own_estimate_is_fair():
    fitted, _ = decision.fit(CONTRACT, *review(30, 88, 0))
    assert held_out_auc(fitted) > fitted.signal_auc["questions"] + 0.1
    assert fitted.cross_validated_auc == pytest.approx(held_out_auc(fitted), abs=0.05)


def test_useless_signals_do_no_harm():
    strengths = {"question": 2.0, "state": 0, "words": 0}
    records, outputs = review(150, 150, 99, **strengths)
    alone = auc([record.label == "include" for record in records], [output.margin for output in outputs])
    mixed = [
        held_out_auc(decision.fit(CONTRACT, *review(30, 88, seed, **strengths))[0], **strengths)
        for seed in range(5)
    ]
    assert np.mean(mixed) > alone - 0.02


def test_pure_noise_is_not_mistaken_for_skill():
    fits = [
        decision.fit(CONTRACT, *review(20, 60, seed, question=0, state=0, words=0))[0] for seed in range(8)
    ]
    assert np.mean([fitted.cross_validated_auc for fitted in fits]) < 0.55


def test_scores_are_probabilities_and_the_recall_target_holds():
    records, outputs = review(100, 300, 99)
    truth, recalls, totals = np.arange(400) < 100, [], []
    for seed in range(12):
        fitted, _ = decision.fit(CONTRACT, *review(30, 90, seed))
        scores = 1 / (1 + np.exp(-fitted.head(records, outputs)))
        recalls.append(np.mean(scores[truth] >= fitted.exclude_below))
        totals.append(scores.sum())
    assert np.mean(recalls) >= 0.95
    assert np.mean(totals) == pytest.approx(100, rel=0.1)


def test_a_stored_head_scores_the_same():
    records, outputs = review(10, 20, 0)
    head = decision.fit(CONTRACT, records, outputs)[0].head
    assert Head.from_body(json.loads(json.dumps(head.body)))(records, outputs) == pytest.approx(
        head(records, outputs)
    )


def test_it_works_without_hidden_states():
    records, outputs = review(10, 20, 0)
    outputs = [replace(output, state=None) for output in outputs]
    fitted, _ = decision.fit(CONTRACT, records, outputs)
    assert "state" not in fitted.weights
    assert 0 < fitted(records[0], outputs[0])[1] < 1


@pytest.mark.parametrize(
    ("includes", "picked", "said"),
    [
        (1, "random", "at least 19 includes"),
        (18, "random", "there are 18"),
        (40, "ranked", "best-first"),
        (40, "known", "best-first"),
    ],
)
def test_labels_that_cannot_support_the_target_give_no_exclude(includes, picked, said):
    fitted, _ = decision.fit(CONTRACT, *review(includes, 60, 0, picked=picked))
    labels, scores = zip(*map(fitted, *review(5, 50, 1)), strict=True)
    assert "exclude" not in labels
    assert len(set(scores)) == 55
    assert said in fitted.explanation


def test_labels_that_look_best_first_are_not_trusted_unless_declared_random():
    def excludes(picked, pool):
        labelled = review(50, 50, 0, words=0.3, picked=picked)
        return decision.fit(CONTRACT, *labelled, review(*pool, 1, words=0.3)[0])[0].exclude_below is not None

    assert excludes("unstated", (200, 200))
    assert not excludes("unstated", (8, 392))
    assert excludes("random", (8, 392))


@pytest.mark.parametrize("kind", ["recall", "utility", "costs", "student"])
def test_a_record_that_was_not_judged_is_never_excluded(kind):
    fitted, _ = decision.fit(replace(CONTRACT, policy=Policy(kind)), *review(30, 60, 0))
    record = review(0, 1, 5)[0][0]
    hopeless = Output({"q": -30}, -30, "exclude", "", np.full(16, -2, "<f4").tobytes())
    assert fitted(record, hopeless)[0] == "exclude"
    assert fitted(record, replace(hopeless, problem="no abstract"))[0] == "unsure"
    assert fitted(record, Output(problem="too long")) == ("unsure", None)
