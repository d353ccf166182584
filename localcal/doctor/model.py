"""The model: whether it fits, where Ollama may send its prompts, and how fast it reads."""

import os
import time
from contextlib import closing
from pathlib import Path

from localcal.calibration.student import open_model
from localcal.core.errors import LocalcalError
from localcal.core.progress import Progress, Step
from localcal.core.records import Record
from localcal.doctor.check import Check
from localcal.models import catalogue, gate, library
from localcal.models.embedding import open_embedder
from localcal.models.machine import GIGABYTE, free_memory
from localcal.models.select import OLLAMA
from localcal.tasks.contract import Contract
from localcal.tasks.review_toml import DEFAULT_CONTEXT, Settings
from localcal.tasks.styles import style_of

TIMED_RECORDS = 3
BEYOND_WEIGHTS = 1.0  # gigabytes, for a model whose entry gives no figure
CONTRACT = Contract(
    ("Adults recovering from an illness or an operation", "A programme of exercise", "A randomised trial"),
    ("A review or a protocol",),
)
CONDITIONS = ("a stroke", "hip surgery", "pneumonia", "a heart attack")
ABSTRACT = (
    "Background: After {0}, many people walk less than before, and few services follow them once they are home. "
    "We asked whether a short programme of supervised walking improves their mobility. Methods: In this "
    "assessor-blinded trial at six district hospitals, adults who could stand without help were randomly "
    "allocated, within two weeks of discharge, to twelve weekly home visits by a physiotherapist or to usual care. "
    "The primary outcome was the distance walked in six minutes at 26 weeks. Secondary outcomes were falls, "
    "readmission, mood and quality of life. Analysis was by intention to treat, adjusted for age, site and "
    "baseline distance. Results: Of 412 people screened, 236 were enrolled (mean age 71 years, 48% women), and 209 "
    "completed follow-up. The walking group covered 34 metres more than the control group (95% confidence "
    "interval 12 to 56). Falls were reported by 19 and 23 participants, and readmissions by 14 and 17. Mood "
    "improved slightly in both groups, with no clear difference between them. Attendance was lower among those who "
    "lived alone. No serious adverse event was attributed to the programme. Conclusions: Supervised walking at home "
    "gave a modest gain in mobility after {0}, at a cost that most community services could meet. Larger trials "
    "should establish whether the gain lasts beyond one year, and whether visits by telephone would serve as well."
)


def usual_settings() -> Settings:
    """For use outside a project: the default model or, if only others are pulled, the largest of those."""
    pulled = [one for one in library.entries() if one.path and one.student]
    best = max(pulled, key=lambda one: (one.default, one.size), default=None)
    return Settings(CONTRACT, best.name if best else catalogue.DEFAULT_MODEL, DEFAULT_CONTEXT, None, "")


def memory(settings: Settings, folder: Path) -> Check:
    name, free = settings.model, free_memory() / GIGABYTE
    if settings.server or name.startswith(OLLAMA):
        return Check("memory", "ok", f"{free:.1f} GB is free. The model's server sees to its own.")
    try:
        needed = None if catalogue.is_gguf(name) else catalogue.find(name).memory_gb
        where = str(folder / Path(name).expanduser()) if catalogue.is_gguf(name) else name
        needed = needed or library.locate(where).size / GIGABYTE + BEYOND_WEIGHTS
    except LocalcalError as error:
        return Check("memory", "warn", error.cause, error.remedy)
    finding = f"{Path(name).name} needs about {needed:.1f} GB, and {free:.1f} GB is free."
    if needed > free:
        return Check("memory", "warn", finding, "Close other programs, or see `localcal models list`.")
    return Check("memory", "ok", finding)


def embedder() -> Check:
    name = catalogue.EMBEDDER
    try:
        if open_embedder():
            return Check("embedding", "ok", f"{name} is here, and helps to rank records.")
    except LocalcalError as error:
        return Check("embedding", "fail", error.cause, error.remedy)
    finding = "The embedding model is not here, so ranking is weaker."
    return Check("embedding", "warn", finding, f"Run `localcal models pull {name}`.")


def ollama_cloud(settings: Settings) -> Check:
    """Only the server knows its setting. It is asked if the model runs there, or OLLAMA_HOST names it."""
    used = settings.model.startswith(OLLAMA)
    if not (used or os.environ.get("OLLAMA_HOST")):
        return Check("ollama", "ok", "This model does not use Ollama, so its cloud setting plays no part.")
    import httpx

    from localcal.models.ollama import local_address

    try:
        url = (used and settings.server) or local_address()
        with gate.client(url, seconds=5, trusted=used and bool(settings.server)) as client:
            disabled = client.get("/api/status").json()["cloud"]["disabled"]
    except LocalcalError as error:
        return Check("ollama", "warn", error.cause, error.remedy)
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return Check("ollama", "warn", "Ollama did not give its cloud setting.", "Start it, or upgrade it.")
    if disabled is True:
        return Check("ollama", "ok", "Ollama's cloud is off.")
    finding = "Ollama's cloud is on. localcal refuses cloud models, but the server itself contacts its maker."
    return Check("ollama", "warn", finding, "Start Ollama with OLLAMA_NO_CLOUD=1.")


def speed(settings: Settings, folder: Path, waiting: int, progress: Progress) -> tuple[float | None, Check]:
    """Under the project's criteria and style. The first record, which also computes the prefix, is not timed."""
    screening = settings.contract.task == CONTRACT.task
    style = style_of(settings.contract if screening and settings.contract.include else CONTRACT)
    waiting = (
        waiting if screening else 0
    )  # the time is that of screening, which says little of another task's
    records = [
        Record(0, "", f"{one.capitalize()} and walking at home", ABSTRACT.format(one)) for one in CONDITIONS
    ]
    first, *prompts = (style.prompt(style.start(), record) for record in records[: 1 + TIMED_RECORDS])
    try:
        progress(Step("Timing", 0, len(prompts)))
        with closing(open_model(settings, folder, settings.model)) as backend:
            readings = list(backend.read([first]))
            began = time.perf_counter()
            for done, reading in enumerate(backend.read(prompts), 1):
                readings.append(reading)
                progress(Step("Timing", done, len(prompts)))
            seconds = (time.perf_counter() - began) / len(prompts)
    except LocalcalError as error:
        return None, Check("speed", "warn", error.cause, error.remedy)
    if any(reading.problem for reading in readings):
        return None, Check(
            "speed", "warn", "A usual abstract does not fit.", "Raise `context` in review.toml."
        )
    count = waiting or 1000
    minutes = seconds * count / 60
    total = f"{minutes / 60:.1f} h" if minutes > 90 else f"{max(minutes, 1):.0f} min"
    which = f"the {count:,} that wait" if waiting else f"{count:,}"
    words = len(records[0].text.split())
    finding = f"{seconds:.2f} s to screen a record of {words} words: about {total} for {which}."
    return seconds, Check("speed", "ok", finding)
