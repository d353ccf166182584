"""`init`: the text of a new project's `review.toml`."""

from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from localcal.core.errors import InputError
from localcal.models import catalogue
from localcal.records.text import read_text
from localcal.tasks import criteria, review_toml
from localcal.tasks.contract import STYLES, TASKS
from localcal.tasks.kinds import SCREENING, kind


def model_name(model: str) -> str:
    """A file's path is made absolute, so that it means the same from inside the project."""
    if model.lower().endswith(".gguf"):
        return Path(model).expanduser().absolute().as_posix()
    return model


def _sections(text: str, name: str, task: str, style: str) -> str:
    """The task's own part of a TOML file, which may be another project's whole `review.toml`."""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise InputError(
            f"{name} is not valid TOML: {error}.", "Mend it, or give prose in a .txt file."
        ) from None
    if (stated := str(document.pop("task", task))) != task:
        raise InputError(f"{name} has the rules of the {stated} task.", f"Give `--task {stated}`.")
    document.pop("model", None)
    if style != STYLES[0]:
        document["style"] = style
    return tomlkit.dumps(document)


def rules_text(criteria_file: Path | None, *, task: str, style: str, model: str | None) -> str:
    for name, value, options in (("task", task, TASKS), ("style", style, STYLES)):
        if value not in options:
            raise InputError(f"There is no {name} named {value!r}.", f"Choose from {', '.join(options)}.")
    text = read_text(criteria_file) if criteria_file else ""
    if len(text) > review_toml.MAX_CHARACTERS:
        raise InputError(
            f"The criteria are longer than the limit of {review_toml.MAX_CHARACTERS:,} characters."
        )
    model = model_name(model or catalogue.DEFAULT_MODEL)
    if task != SCREENING and style != STYLES[0]:
        raise InputError("Styles are for screening alone.", "Leave out `--style`.")
    if criteria_file and criteria_file.suffix.lower() == ".toml":
        source = review_toml.assemble(task, _sections(text, criteria_file.name, task, style), model)
    elif task == SCREENING:
        source = review_toml.write(criteria.parse(text), task=task, style=style, model=model)
    else:
        source = review_toml.assemble(task, kind(task).template(text), model)
    contract = review_toml.read(source).contract
    listed = task == SCREENING or "criteria" in kind(task).sections
    if criteria_file and not (text.strip() and (contract.include or contract.exclude or not listed)):
        raise InputError(
            f"{criteria_file.name} holds no criteria.", "Write them in it, as sentences or bullets."
        )
    return source
