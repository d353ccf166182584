"""`init`: the text of a new project's `review.toml`."""

from pathlib import Path

from localcal.core.errors import InputError
from localcal.models import catalogue
from localcal.records.text import read_text
from localcal.tasks import criteria, review_toml
from localcal.tasks.contract import STYLES, TASKS


def model_name(model: str) -> str:
    """A file's path is made absolute, so that it means the same from inside the project."""
    if model.lower().endswith(".gguf"):
        return Path(model).expanduser().absolute().as_posix()
    return model


def rules_text(criteria_file: Path | None, *, task: str, style: str, model: str | None) -> str:
    for name, value, options in (("task", task, TASKS), ("style", style, STYLES)):
        if value not in options:
            raise InputError(f"There is no {name} named {value!r}.", f"Choose from {', '.join(options)}.")
    text = read_text(criteria_file) if criteria_file else ""
    if len(text) > review_toml.MAX_CHARACTERS:
        raise InputError(
            f"The criteria are longer than the limit of {review_toml.MAX_CHARACTERS:,} characters."
        )
    draft = criteria.parse(text)
    if criteria_file and not (draft.include or draft.exclude):
        raise InputError(
            f"{criteria_file.name} holds no criteria.", "Write them in it, as sentences or bullets."
        )
    source = review_toml.write(
        draft, task=task, style=style, model=model_name(model or catalogue.DEFAULT_MODEL)
    )
    review_toml.read(source)
    return source
