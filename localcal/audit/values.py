"""What the report says of any task but screening."""

from localcal.audit.findings import Findings
from localcal.audit.words import counted, were
from localcal.store.rows import Row


def figure(one: Row | None, sign: str = "") -> str:
    if not one or one["value"] is None:
        return "undefined"
    interval = (
        f" ({one['interval'][0]:{sign}.3f} to {one['interval'][1]:{sign}.3f})" if one["interval"] else ""
    )
    return f"{one['value']:{sign}.3f}{interval}"


def judge(found: Findings) -> tuple[str, str]:
    """No task but screening has a target, so no test can be called good enough."""
    if not found.artefact:
        return "open", "No model has read records under the present rules."
    if not (result := found.measured):
        return "open", "The model in use has not been tested on this review, so its accuracy is unknown."
    score = f"On held-out cases the model scored {result['figures']['score']['value']:.2f} out of 1"
    if not found.calibration:
        return "open", f"{score}, with no calibration."
    low, high = result["gain"]["interval"] or (0, 0)
    side = "above" if low > 0 else "below" if high < 0 else "not clearly different from"
    return "bad" if high < 0 else "open", f"{score}, {side} the uncalibrated baseline."


def performance(found: Findings, result: Row) -> list[str]:
    metric = "the authors' own metric" if result["metric"].startswith("python:") else "the task's metric"
    against = f", against the uncalibrated baseline's {figure(result['baseline']['score'])}"
    return [
        f"On {counted(result['n'], 'held-out case')} of {counted(result['records'], 'record')}, its mean score by "
        f"{metric} was {figure(result['figures']['score'])}{against * bool(found.calibration)}; intervals are 95%."
    ]


def outcome(found: Findings) -> str:
    tally = found.tally
    if not tally.confirmable:
        return (
            f"Of {counted(tally.records, 'unique record')}, {were(tally.given)} known to be relevant, and the "
            f"model's output has been applied to {tally.read:,}."
        )
    texts = f", {tally.full_texts:,} with a full text" if tally.reads_full_text else ""
    return (
        f"Of {counted(tally.cases, 'case')} ({counted(tally.records, 'unique record')}{texts}), people gave the "
        f"values of {tally.imported:,} themselves, and confirmed or corrected {tally.confirmed:,} after the model. "
        f"For {tally.awaiting:,} there is only the model's output, of which {were(tally.flagged)} flagged for a "
        f"person, and {tally.unread:,} {'is' if tally.unread == 1 else 'are'} still unread."
    )


def reviewers(found: Findings) -> str:
    named = {row["reviewer"] for row in found.data.tables["reference_values"]} - {""}
    return f"Values were given by {counted(len(named), 'named reviewer')}." if named else ""


def limitations(found: Findings) -> list[str]:
    result, tally, notes = found.measured, found.tally, []
    if tally.awaiting:
        notes.append(f"No person has confirmed the model's values for {counted(tally.awaiting, 'case')}.")
    if tally.in_part:
        notes.append(
            f"For {counted(tally.in_part, 'case')} the model read selected passages, and not the whole text."
        )
    if not result:
        return notes
    if result["prompted"]:
        notes.append(
            f"People had seen a model's values for {counted(result['prompted'], 'test case')}, which flatters it."
        )
    if not tally.confirmable:
        return [*notes, "The test used the project's own records, and no bibliographic database."]
    return [*notes, "The reference is people's values, which can be wrong too."]
