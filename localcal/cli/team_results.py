"""How the results of `stopping`, `sample`, `agreement`, `merge` and `doubts` are shown."""

from collections.abc import Sequence

from localcal.cli.common import console, say, table
from localcal.review.agreement import Agreement
from localcal.review.doubts import Doubts
from localcal.review.merging import Merged
from localcal.review.sampling import Bound, Queue
from localcal.review.stopping import Stop
from localcal.store.reviewers import UNNAMED

_POOLS = {"undecided": "undecided records", "excluded": "records that the model excluded", "all": "records"}
_LISTED = 20


def show_stop(stop: Stop) -> None:
    say(f"Includes found: {stop.found}. Decisions in ranked order: {stop.ranked}. Unread: {stop.unread}.")
    say(stop.verdict, "green" if stop.passes else "")


def show_bounds(bounds: Sequence[Bound]) -> None:
    for one in bounds:
        say(
            f"Sample {one.sample}: {one.size} of {one.population} {_POOLS[one.pool]}, seed {one.seed}.",
            "bold",
        )
        say(f"Read in order: {one.read}. Kept: {one.kept}. Includes missed: at most {one.missed_at_most}.")
        say(one.verdict, "green" if one.enough else "")
    if not bounds:
        say("No sample has been drawn. Next: localcal sample draw")
    elif not bounds[-1].enough and bounds[-1].more:
        say("Next: localcal " + ("review --sample" if bounds[-1].read < bounds[-1].size else "sample extend"))


def show_drawn(bound: Bound, queue: Queue) -> None:
    say(f"Sample {bound.sample} holds {bound.size} of {bound.population} {_POOLS[bound.pool]}.")
    if queue.picked != "random":
        say("These are what a score left over, so they can bound recall but not set the model's threshold.")
        say("For that, draw with --from all.")
    say(
        "Next: localcal review --sample, with --as NAME if you screen under one."
        if queue.records
        else bound.verdict
    )


def show_agreement(found: Agreement) -> None:
    if found.reviewers:
        console.print(table(["Reviewer", "Records"], found.reviewers.items()))
    for pair in found.pairs:
        kappa = "undefined, since both gave every record the same side"
        if pair.kappa is not None and pair.interval:
            kappa = f"{pair.kappa:.2f} (95% interval {pair.interval[0]:.2f} to {pair.interval[1]:.2f})"
        say(f"{pair.first} and {pair.second} agreed on {pair.agreed} of {pair.n}. Kappa: {kappa}.", "bold")
        rows = ([f"{pair.first}: {label}", *cells.values()] for label, cells in pair.table.items())
        console.print(table([f"{pair.second}:", *pair.table], rows))
    if not found.pairs:
        say("No record has been screened by two reviewers. Each runs: localcal review --as NAME")
    say(
        f"Screened twice: {found.twice} of {found.screened}. Settled: {found.settled}. Conflicts: {found.conflicts}."
    )
    if found.conflicts:
        say("Next: localcal review --conflicts")


def _numbers(numbers: Sequence[int]) -> str:
    return ", ".join(map(str, numbers[:_LISTED])) + f" and {len(numbers) - _LISTED} more" * (
        len(numbers) > _LISTED
    )


def show_merged(merged: Merged) -> None:
    if merged.dry_run:
        say("This is a dry run. Nothing was changed.", "bold")
    lines = [f"New records from {file}: {count}." for file, count in merged.files.items()]
    lines += [f"New labels by {name or UNNAMED}: {count}." for name, count in merged.labels.items()]
    counts = {
        "Labels undone": merged.undone,
        "Judgements of duplicates": merged.pairs,
        "Samples": merged.samples,
    }
    lines += [f"{name}: {count}." for name, count in counts.items() if count]
    for line in lines or ["The copy has nothing new."]:
        say(line)
    left = [
        *(f"Criteria differ, {line}" for line in merged.other_criteria),
        merged.skipped and f"Labels left out, since their records are erased: {merged.skipped}.",
        merged.erased_there
        and f"Erased in the copy, but still here: records {_numbers(merged.erased_there)}. See: localcal erase",
        merged.disputed
        and f"The copy groups these records differently as duplicates: {_numbers(merged.disputed)}. "
        "Yours stay as they are. See: localcal duplicates",
        merged.full_texts
        and f"Full texts that only the copy has: {merged.full_texts}. Import the files here.",
    ]
    for note in filter(None, left):
        say(str(note), "yellow")
    say(
        f"Conflicts: {merged.conflicts} ({merged.new_conflicts} new)."
        + " Next: localcal review --conflicts" * bool(merged.conflicts and not merged.dry_run)
    )


def show_doubts(found: Doubts, top: int) -> None:
    if found.doubted:
        rows = (
            [one.number, f"{one.score:.2f}", one.title[:200], one.reason[:80]] for one in found.doubted[:top]
        )
        console.print(table(["Record", "Score", "Title", "Excluded for"], rows))
    say(f"The model doubts {len(found.doubted)} of the {found.checked} exclusions that it checked.", "bold")
    how = (
        "come from a head that learned from the other decisions"
        if found.basis == "head"
        else "come from the model's answers alone"
    )
    say(f"Those score {found.threshold:.2f} or more. Scores {how}.")
    for problem, count in found.not_judged.items():
        say(f"Not checked ({problem}): {count}.", "yellow")
    if found.unread:
        say(f"Exclusions still unread: {found.unread}. Run the command again to go on.", "yellow")
    if found.doubted:
        say("Next: localcal review --doubts")
