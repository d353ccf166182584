"""What the report says of screening by people: ranking, stopping, samples, reviewers and the model's doubts."""

from collections import Counter

from localcal.audit.findings import Findings
from localcal.audit.words import at_least, counted, percent, were
from localcal.review.sampling import Bound
from localcal.store.reviewers import UNNAMED, UNNAMED_COLLEAGUE

POOLS = {
    "all": "all records",
    "undecided": "the undecided records",
    "excluded": "the model's exclusions",
}


def _shows_recall(found: Findings, sample: Bound) -> bool:
    """An audit of the model's exclusions says nothing of the records that the model kept."""
    return bool(sample.enough and sample.read and not (sample.pool == "excluded" and found.flow.unread))


def bounded(found: Findings) -> bool:
    """Whether people's reading has put any bound on what the unread records hold."""
    review = found.data.review
    return bool(review.stop.ranked and review.stop.passes) or any(one.read for one in review.samples)


def judge(found: Findings) -> tuple[str, str] | None:
    """A tone and a headline, unless the model's own test says more."""
    stop, samples = found.data.review.stop, found.data.review.samples
    claim = f"{percent(stop.recall)} recall, with {percent(stop.confidence)} confidence"
    if found.flow.screened and not stop.unread and (stop.ranked or not found.measured):
        return "open" if found.flow.undecided else "good", "People screened every record."
    if stop.ranked and stop.passes:
        return "good", f"The stopping test supports the target of {claim}."
    if any(_shows_recall(found, one) for one in samples):
        return "good", f"A random sample supports the target of {claim}."
    if stop.ranked and not found.flow.machine_excluded:
        return "open", f"Screening is unfinished: the stopping test does not yet show {claim}."
    return None


def prioritisation(found: Findings) -> str:
    data, ranked = found.data, found.data.review.stop.ranked
    if not ranked:
        marked = sum(entry.picked == "ranked" for entry in data.records)
        return f"{counted(marked, 'decision')} came marked as picked best-first." if marked else ""
    embedded = max((row["records"] for row in data.about.get("embeddings", ())), default=0)
    read = sum(entry.score is not None for entry in data.records)
    signals = [f"sentence embeddings (made for {counted(embedded, 'record')})"] * bool(embedded)
    signals += [f"the language model's readings (scored for {counted(read, 'record')})"] * bool(read)
    others = f" and, where they were ready, {' and '.join(signals)}" if signals else ""
    return (
        f"People screened {counted(ranked, 'record')} in order of likely relevance. The order came from a linear "
        "model that started from likeness to the criteria and was fitted again as decisions were made, on the "
        f"words of titles and abstracts{others}."
    )


def stopping(found: Findings) -> str:
    if not (stop := found.data.review.stop).ranked:
        return ""
    if not stop.unread:
        return "Every record was read, so no stopping rule was needed."
    return (
        "The stopping rule was the hypergeometric test of Callaghan and Müller-Hansen (2020) on the decisions made "
        f"in ranked order, for {percent(stop.recall)} recall with {percent(stop.confidence)} confidence. It "
        f"{'passes' if stop.passes else 'does not pass'} (p = {stop.p:.2g}), with {counted(stop.found, 'include')} "
        f"found and {counted(stop.unread, 'record')} not read by a person."
    )


def samples(found: Findings) -> str:
    return " ".join(
        f"In a random sample of {POOLS[one.pool]} ({one.population:,}; seed {one.seed}), people read {one.read:,} "
        f"and kept {one.kept:,}, so recall is at least {at_least(one.recall_at_least)} with "
        f"{percent(one.confidence)} confidence"
        f"{', provided that people read all that the model kept' * (one.pool == 'excluded')}."
        for one in found.data.review.samples
        if one.read
    )


def reviewers(found: Findings) -> str:
    agreed, screened = found.data.review.agreement, found.flow.screened
    if not agreed.reviewers:
        return ""
    named = len(agreed.reviewers.keys() - {UNNAMED, UNNAMED_COLLEAGUE})
    who = [counted(named, "named reviewer")] * bool(named)
    who += ["at least one person who gave no name"] * (named < len(agreed.reviewers))
    sentences = [f"Decisions on {counted(agreed.screened, 'record')} were made by {' and '.join(who)}."]
    if agreed.twice:
        sentences.append(
            f"Of the {screened:,} screened, {were(agreed.twice)} screened twice or more "
            f"({percent(agreed.twice / max(screened, agreed.twice))})."
        )
    kappas = sorted(pair.kappa for pair in agreed.pairs if pair.kappa is not None)
    if len(agreed.pairs) == 1:
        (pair,) = agreed.pairs
        kappa = "undefined"
        if pair.kappa is not None and pair.interval:
            kappa = f"{pair.kappa:.2f}, 95% interval {pair.interval[0]:.2f} to {pair.interval[1]:.2f}"
        sentences.append(
            f"First decisions to keep or exclude agreed on {pair.agreed:,} (Cohen's kappa {kappa})."
        )
    elif kappas:
        sentences.append(
            f"Between pairs of reviewers, Cohen's kappa ran from {kappas[0]:.2f} to {kappas[-1]:.2f}."
        )
    return " ".join(sentences)


def conflicts(found: Findings) -> str:
    agreed = found.data.review.agreement
    if not (agreed.twice or agreed.settled or agreed.conflicts):
        return ""
    return (
        f"Adjudication by a person settled {counted(agreed.settled, 'record')}, and "
        f"{counted(agreed.conflicts, 'conflict')} {'is' if agreed.conflicts == 1 else 'are'} still open."
    )


def merges(found: Findings) -> str:
    tables = found.data.tables
    if not (made := tables["merges"]):
        return ""
    brought = Counter(row["merge_id"] is not None for row in tables["label_origins"])[True]
    known = {row["hash"] for row in tables["contracts"]}
    others = sum(row["contract"] not in known for row in made)
    rules = f", {others:,} of them from a copy whose rules differed" if others else ""
    return (
        f"Colleagues' copies brought {counted(brought, 'decision')}, in {counted(len(made), 'merge')}{rules}."
    )


def doubts(found: Findings) -> str:
    if not (runs := found.data.finished("doubts")):
        return ""
    data, result = found.data, runs[-1]["result"]
    doubted = {data.groups[one["record"]] for one in result["doubted"]}
    undone = {row["label_id"] for row in data.tables["withdrawals"]}
    later = (
        row for row in data.tables["labels"] if row["id"] > result["last_label"] and row["id"] not in undone
    )
    again = doubted.intersection(data.groups[row["record"]] for row in later)
    included = sum(entry.record in doubted and entry.label == "include" for entry in data.records)
    sentence = (
        f"As a second screener, the language model {found.model_of(runs[-1])['name']} checked {result['checked']:,} "
        f"of people's {counted(result['excluded'], 'exclusion')} and doubted {len(doubted):,}"
    )
    return sentence + (
        f"; people decided {len(again):,} again, and included {included:,}." if doubted else "."
    )


def paragraph(found: Findings) -> list[str]:
    return [part(found) for part in (prioritisation, stopping, samples, reviewers, conflicts, merges, doubts)]


def checklist(found: Findings) -> list[tuple[str, object]]:
    return [
        ("Reviewers", reviewers(found)),
        ("Conflicts", f"{conflicts(found)} {merges(found)}".strip()),
        ("Prioritisation", prioritisation(found) or "None"),
        ("Stopping rule", stopping(found)),
        ("Random samples", samples(found) or "None read"),
        ("Second screening by the model", doubts(found) or "None"),
    ]


def limitations(found: Findings) -> list[str]:
    review, notes = found.data.review, []
    if review.stop.ranked and review.stop.passes and review.stop.unread:
        notes.append("The stopping test assumes that the ranking was no worse than chance.")
    if bounded(found):
        notes.append(
            "The bounds on recall count unread includes, and not those that people read and excluded."
        )
    if sum(bool(one.read) for one in review.samples) > 1:
        notes.append("Each sample's confidence holds for that sample alone, and not for the best of several.")
    if found.flow.undecided:
        notes.append(
            f"Records that are unsure or in conflict, and so not counted as included: {found.flow.undecided:,}."
        )
    return notes
