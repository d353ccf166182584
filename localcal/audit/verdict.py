"""The report's opening: what the stored data show, in plain words, and what they do not."""

from dataclasses import dataclass

from localcal.audit import people, values
from localcal.audit.findings import Findings
from localcal.audit.words import counted, percent
from localcal.store.rows import Row


@dataclass(frozen=True)
class Verdict:
    """`tone` is `good`, `open` or `bad`."""

    tone: str
    headline: str
    sentences: list[str]


def verdict(found: Findings) -> Verdict:
    if found.data.faults:
        tone, headline = "bad", "The project's history was altered, so nothing below can be relied on."
    elif found.screening:
        tone, headline = people.judge(found) or _judge(found)
    else:
        tone, headline = values.judge(found)
    return Verdict(tone, headline, [*performance(found), outcome(found)])


def _judge(found: Findings) -> tuple[str, str]:
    result, policy = found.measured, found.contract.policy
    if not found.artefact:
        return "open", "No model has screened records under the present rules."
    if not result:
        return "open", "The model in use has not been tested on this review, so its recall is unknown."
    if not result["tn"] + result["fn"]:
        return "open", "In testing the model excluded nothing, so the test shows no saving in reading."
    if result["recall"] is None:
        return "open", "The test set had no relevant record, so recall is unknown."
    if not result["random_sample"]:
        return "open", "The test records were not a random sample, so they cannot show recall."
    if found.test_records["merged"]:
        return "open", "Some test records turned out to be duplicates of calibration records; test again."
    low, high = result["intervals"]["recall"]
    if policy.kind != "recall":
        return "open", f"Recall is between {percent(low)} and {percent(high)}; the policy sets no target."
    target = f"the target of {percent(policy.recall)} recall"
    if high < policy.recall:
        return "bad", f"The model falls short of {target}."
    if low >= policy.recall:
        return "good", f"The test supports {target}."
    return "open", f"The test neither confirms nor rules out {target}: it could be as low as {percent(low)}."


def performance(found: Findings) -> list[str]:
    if not (result := found.measured):
        return []
    return _performance(result) if found.screening else values.performance(found, result)


def _performance(result: Row) -> list[str]:
    relevant, dropped = result["tp"] + result["fn"], result["tn"] + result["fn"]
    kept = ""
    if relevant:
        low, high = result["intervals"]["recall"]
        kept = f" and kept {result['tp']:,} of the {relevant:,} that people had included"
        if dropped and result["random_sample"]:
            kept += f" (recall {percent(result['recall'])}, 95% interval {percent(low)} to {percent(high)})"
    sentences = [f"Of {counted(result['n'], 'held-out record')}, the model excluded {dropped:,}{kept}."]
    if result["auc"] is not None:
        low, high = result["intervals"]["auc"]
        ranking = f"Its AUC was {result['auc']:.2f} ({low:.2f} to {high:.2f}; chance is 0.5)"
        if result["auc_gain"] and result["route"] != "uncalibrated":
            _, least, most = result["auc_gain"]
            side = "above" if least > 0 else "below" if most < 0 else "not clearly different from"
            ranking += f", {side} the uncalibrated baseline's {result['baseline']['auc']:.2f}"
        sentences.append(f"{ranking}.")
    return sentences


def outcome(found: Findings) -> str:
    if not found.screening:
        return values.outcome(found)
    flow = found.flow
    alone = f"the model alone excluded {flow.machine_excluded:,}, and " if found.artefact else ""
    return (
        f"Of {counted(flow.unique, 'unique record')}, people screened {flow.screened:,} and included "
        f"{flow.included:,}; {alone}{flow.unread:,} {'is' if flow.unread == 1 else 'are'} still unread."
    )


def limitations(found: Findings) -> list[str]:
    result, looks, merged = found.measured, len(found.data.held_out), found.test_records["merged"]
    notes = []
    if found.evaluation and not result:
        notes.append("The only held-out figures are those of an earlier artefact, which is no longer in use.")
    if result and looks > 1:
        notes.append(
            f"Held-out labels were looked at {looks} times; any choice made after a look flatters the figures."
        )
    if result and merged:
        notes.append(
            f"Since the test, {counted(merged, 'test record')} joined a calibration record as its duplicate."
        )
    if not found.screening:
        return [*notes, *values.limitations(found)]
    return [*notes, *people.limitations(found), *_screening_limitations(found)]


def _screening_limitations(found: Findings) -> list[str]:
    result, test, notes = found.measured, found.test_records, list[str]()
    if not result:
        if found.flow.machine_excluded and not people.bounded(found):
            notes.append("No test shows how many relevant records are among the model's exclusions.")
        return notes
    if not result["random_sample"]:
        notes.append("Some test labels were picked best-first or known beforehand, which flatters recall.")
    elif test["unstated"]:
        notes.append(
            f"How {counted(test['unstated'], 'test record')} came to be labelled was not stated; the intervals "
            "hold only for a random sample."
        )
    if found.flow.machine_excluded and not result["tn"] + result["fn"]:
        notes.append("The model has excluded records outside the test, and none within it.")
    if test["relabelled"]:
        notes.append(f"People's decision on {counted(test['relabelled'], 'test record')} has changed since.")
    return [*notes, "The reference is people's decisions on titles and abstracts, which can be wrong too."]
