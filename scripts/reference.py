"""Write the manual's reference pages from the code: python scripts/reference.py"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import typer
from sqlite_utils import Database

from localcal.cli.main import app
from localcal.store import migrations
from localcal.tasks import review_toml
from localcal.tasks.contract import TASKS
from localcal.tasks.kinds import SCREENING

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "<!-- Written by scripts/reference.py. Change the code, then run that. -->"
PROGRAM: Any = typer.main.get_command(app)

_DEFINED = re.compile(r"((?:^--.*\n)*)(?:DROP VIEW \w+;\n)?CREATE (?:TABLE|VIEW) (\w+)", re.M)


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def leaves(command: Any = PROGRAM, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each command under its full name."""
    if not hasattr(command, "commands"):
        yield " ".join(path), command
    for name, child in getattr(command, "commands", {}).items():
        yield from leaves(child, (*path, name))


def _spelling(parameter: Any) -> str:
    """Typer's own spelling changes between its versions, so only the choices are taken from it."""
    choices = re.search(r"\w+(\|\w+)+", parameter.get_help_record(typer.Context(PROGRAM))[0])
    value = parameter.metavar or (choices[0] if choices else parameter.name.upper())
    if parameter.param_type_name == "argument":
        return value if parameter.required or value.startswith("[") else f"[{value}]"
    names = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {value}"


def _meaning(parameter: Any) -> str:
    meaning = re.sub(r"\[default: (.*)\]", r"Default: \1.", parameter.help or "")
    if parameter.default not in (None, False, ""):
        usual = "on" if parameter.default is True else getattr(parameter.default, "value", parameter.default)
        meaning += f" Default: {usual}."
    return _cell(meaning)


def commands() -> Iterator[str]:
    found = dict(sorted(leaves()))
    no_json = [f"`{name}`" for name, one in found.items() if not any("--json" in p.opts for p in one.params)]
    groups = PROGRAM.commands.items()
    listing = [f"`{name}`" for name, one in groups if getattr(one, "invoke_without_command", False)]
    yield "# Commands"
    yield (
        "`localcal [-C DIR] COMMAND` works on the project in `DIR`, or else in the current folder. "
        "`localcal --version` prints the version."
    )
    yield (
        f"- Every command but {', '.join(no_json)} takes `--json`, and then prints one JSON value on standard "
        "output. Progress goes to standard error.\n"
        "- The exit code is 0 when done, 1 when failed or refused, 2 for wrong usage and 130 after Ctrl-C.\n"
        "- No command asks a question without a terminal.\n"
        f"- With nothing after them, these run their `list`: {', '.join(listing)}."
    )
    yield " · ".join(f"[{name}](#{name.replace(' ', '-')})" for name in found)
    for name, command in found.items():
        parameters = [one for one in command.params if "--json" not in one.opts]
        arguments = [_spelling(one) for one in parameters if one.param_type_name == "argument"]
        yield f"## {name}"
        yield f"`{' '.join(['localcal', name, *arguments])}`: {' '.join(command.help.split())}"
        if rows := [
            f"| `{_cell(_spelling(one))}` | {_meaning(one)} |"
            for one in parameters
            if _meaning(one) or one.param_type_name == "option"
        ]:
            yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def starter(task: str) -> str:
    """A kind's template, less each `[[section]]` after its second that shows no new key."""
    kept, seen = [], defaultdict[str, list[set[str]]](list)
    for part in review_toml.template(f"{task}.toml").strip().split("\n\n"):
        header, keys = re.search(r"^\[\[.*", part, re.M), set(re.findall(r"^(\w+) =", part, re.M))
        earlier = seen[header[0]] if header else []
        if len(earlier) < 2 or keys.difference(*earlier):
            kept.append(part)
        earlier.append(keys)
    return "\n\n".join(kept)


def rules() -> Iterator[str]:
    yield "# review.toml"
    yield (
        "`localcal init` writes this file, with the comments below. It has a frame that is the same for every task, "
        "and the rules of one task in the place of `# RULES`. A key that is not known is an error. Where a starter "
        "repeats a section many times, some are left out here. [Screening](screening.md) and "
        "[Tasks](tasks.md) explain the rules."
    )
    yield " · ".join(f"[{task}](#{task})" for task in TASKS)
    yield "## The frame"
    frame = review_toml.template("frame.toml").replace('task = ""', f'task = "{SCREENING}"')
    yield f"```toml\n{frame.strip()}\n```"
    for task in TASKS:
        yield f"## {task}"
        yield f"```toml\n{starter(task)}\n```"


def _definition(db: Database, name: str) -> str:
    if name in db.table_names():
        return f"{db[name].schema};"
    return f"CREATE VIEW {name} ({', '.join(db[name].columns_dict)}) AS ...;"


def schema() -> Iterator[str]:
    yield "# The database"
    yield (
        f"`review.db` is SQLite, or SQLCipher if it is [encrypted](privacy.md#encryption). These are the tables and "
        f"views of format {migrations.FORMAT}, under the file in `localcal/store/schema/` that first makes each. "
        "Those files also have the indexes, the triggers and the views' queries."
    )
    yield (
        "Any SQLite tool can read it. Write to it only through localcal: `verify` reports a row that was added or "
        "changed in the history's tables in any other way."
    )
    folder = ROOT / "localcal" / "store" / "schema"
    scripts = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.glob("*/*.sql")
    }
    homes: dict[str, str] = {}
    comments = defaultdict[str, str](str)
    for file in sorted(scripts):
        for comment, name in _DEFINED.findall(scripts[file]):
            homes.setdefault(name, file)
            comments[name] += comment
    with closing(Database(memory=True)) as db:
        migrations.migrate(db)
        present = {*db.table_names(), *db.view_names()}
        for file in dict.fromkeys(homes.values()):
            yield f"## {file}"
            if about := re.match(r"(?:--.*\n)+(?=\n)", scripts[file]):
                yield re.sub(r"^-- ?", "", about[0], flags=re.M).strip()
            own = [name for name, home in homes.items() if home == file and name in present]
            yield "```sql\n" + "\n\n".join(comments[name] + _definition(db, name) for name in own) + "\n```"
    others = " and ".join(f"`{name}`" for name in sorted(present - homes.keys()))
    yield f"SQLite and sqlite-utils keep their own books in {others}."


PAGES = {"commands.md": commands, "review-toml.md": rules, "schema.md": schema}


def page(name: str) -> str:
    return "\n\n".join([NOTICE, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for file_name in PAGES:
        (ROOT / "docs" / file_name).write_text(page(file_name), encoding="utf-8", newline="\n")
