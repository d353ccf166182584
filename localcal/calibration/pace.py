"""How long a calibration will take."""

from collections.abc import Sequence

from localcal.calibration.runner import Runner
from localcal.calibration.student import Student
from localcal.core.progress import Notice
from localcal.core.records import Record
from localcal.tasks.harness import Harness

TIMED_RECORDS = 3
# The usual size of things, in tokens read, and the cost of writing one.
QUESTION_TOKENS, REFLECTION_TOKENS, WRITING_COST, CALLS_PER_REFLECTION = 25, 600, 4, 36


def announce(
    student: Student, runner: Runner, harness: Harness, first: Sequence[Record], budget: int
) -> None:
    """Time a few records, which have to be read anyway, and say how long the whole will take."""
    style = student.style
    readable = [record for record in first if not style.unreadable(record)]
    sampled = list(dict.fromkeys(record.id for record in readable))[:TIMED_RECORDS]
    sample = [record for record in readable if record.id in sampled]
    timed = [output for (output,) in runner.read(style, [harness], sample, keep=budget > 0)]
    cost = runner.cost
    if not (tokens := cost.tokens_read + WRITING_COST * cost.tokens_written):
        return

    def size(records: Sequence[Record]) -> int:
        """In characters. Whatever prompts have in common is read once."""
        prompts = [style.prompt(harness, record) for record in records]
        asks = {(prompt.body, ask.text) for prompt in prompts for ask in prompt.asks}
        return sum(map(len, {prompt.body for prompt in prompts})) + sum(len(text) for _, text in asks)

    # The prefix was among the tokens timed, and is not read again.
    prefix = sum(len(message.text) for message in style.prompt(harness, sample[0]).messages)
    per_record = cost.seconds * size(readable) / len(first) / (prefix + size(sample))
    per_token = cost.seconds / tokens
    kept = style.shares_reading and style.asks_questions and any(output.state for output in timed)
    per_call = QUESTION_TOKENS * per_token if kept else per_record
    seconds = per_record * len(first) + budget * (
        per_call + REFLECTION_TOKENS * per_token / CALLS_PER_REFLECTION
    )
    student.progress(
        Notice(f"This will take about {max(round(seconds / 60), 1)} min, less whatever is already stored.")
    )
