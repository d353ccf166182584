"""The commands that write, and what a project must be like after a fault in one."""

from contextlib import closing
from dataclasses import dataclass

from localcal import Project, verify
from localcal.audit import evidence, snapshot
from localcal.store.connection import bare, damage
from tests.formats.make import PASSPHRASE

# A stage is a folder with the project in `review`. Each is the stage named first, after these commands.
STAGES = {
    "empty": ("nothing", ["init review --criteria criteria.txt"]),
    "imported": ("empty", ["-C review import first.csv"]),
    "calibrated": ("imported", ["-C review calibrate --budget 1"]),
    "finished": (
        "calibrated",
        ["-C review evaluate", "-C review run", "-C review bundle full.zip --with-text"],
    ),
    "encrypted": ("calibrated", ["-C review encrypt"]),
    "labelled": ("empty", ["-C review import labelled.csv"]),
    "sampled": ("imported", ["-C review sample draw 10"]),
    "shared": (
        "finished",
        ["restore full.zip copy", "-C copy import second.csv", "-C copy sample draw 6", "-C copy decide"],
    ),
    "bundled": ("finished", []),  # without its project
}


@dataclass(frozen=True)
class Command:
    """`done` is how it refuses to do its work a second time."""

    stage: str
    line: str
    kills: int
    done: str | None = None


COMMANDS = {
    "init": Command("nothing", "init review --criteria criteria.txt", 8, "already holds a project"),
    "init encrypted": Command(
        "nothing", "init review --criteria criteria.txt --encrypt", 2, "already holds a project"
    ),
    "import": Command("empty", "-C review import first.csv", 6),
    "import more": Command("finished", "-C review import second.csv", 6),
    "split": Command("imported", "-C review split", 4),
    "calibrate": Command("imported", "-C review calibrate --budget 1", 8),
    "evaluate": Command("calibrated", "-C review evaluate", 6),
    "run": Command("calibrated", "-C review run", 8),
    "run encrypted": Command("encrypted", "-C review run", 2),
    "review": Command("sampled", "-C review decide", 6),
    "merge": Command("shared", "-C review merge copy", 6),
    "simulate": Command("labelled", "-C review simulate", 4),
    "erase": Command("finished", "-C review erase src-1 --yes", 8, "src-1"),
    "encrypt": Command("finished", "-C review encrypt", 4, "A new passphrase is needed"),
    "upgrade": Command("format 1", "-C review status", 9),
    "artefact": Command("finished", "-C review artefact out.json", 3),
    "export": Command("finished", "-C review export out.csv", 4),
    "report": Command("finished", "-C review report out.html", 2),
    "bundle": Command("finished", "-C review bundle out.zip --with-text", 2),
    "restore": Command("bundled", "restore full.zip review", 3, "already holds a project"),
}

# What a command comes to, less the times and numbers that a second try changes.
RESULTS = (
    "SELECT id, source_id, title, abstract, duplicate_of, erased FROM records",
    "SELECT * FROM decisions",
    "SELECT record_id, reviewer, note, count(*) FROM votes GROUP BY 1, 2",
    "SELECT * FROM conflicts",
    "SELECT hash FROM contracts",
    "SELECT * FROM split_members",
    "SELECT harness, decision FROM current_artefact",
    "SELECT record_id, label, score FROM current_predictions",
    "SELECT DISTINCT record_id, label FROM truths",
    "SELECT DISTINCT key, output FROM calls",
    "SELECT json_extract(result, '$.found_at') FROM run_results",
    "SELECT kind FROM runs WHERE id NOT IN (SELECT run_id FROM run_results)",
)


def row_counts(execute):
    names = [name for (name,) in execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()]
    counts = execute(f"SELECT {', '.join(f'(SELECT count(*) FROM {name})' for name in names)}").fetchone()
    return dict(zip(names, counts, strict=True))


def _passphrase(folder):
    with (folder / "review" / "review.db").open("rb") as file:
        return None if file.read(6) == b"SQLite" else PASSPHRASE


def stored(folder):
    """The row counts, before anything is upgraded or finished."""
    if not (folder / "review" / "review.db").exists():
        return None
    with closing(bare(folder / "review" / "review.db", _passphrase(folder))) as db:
        return row_counts(db.execute)


def results(folder):
    """Open the project, check its pages and its history, and give what it holds."""
    with Project.open(folder / "review", _passphrase(folder)) as project:
        assert not damage(project.db)
        files = {name: "\n".join(lines) for name, lines in snapshot.data_files(project.db).items()}
        assert evidence.load(lambda name: iter(files[name].splitlines())).faults == []
        assert project.settings().contract.text
        held = {sql: set(project.db.execute(sql)) for sql in RESULTS}
        return {**held, "encrypted": bool(project.passphrase)}


def outcome(folder):
    """`results`, and the files. No draft may be left."""
    names = sorted(path.name for path in (*folder.iterdir(), *(folder / "review").iterdir()))
    return {
        **results(folder),
        "files": [name for name in names if not name.endswith(".lock")],
        **outputs(folder),
    }


def outputs(folder):
    """An output is whole if it is there at all."""
    readers = {
        ".csv": lambda path: path.read_bytes(),
        ".json": lambda path: path.read_text().rstrip().endswith("}"),
        ".html": lambda path: path.read_text().rstrip().endswith("</html>"),
        ".zip": lambda path: verify(path).ok,
    }
    found = {path.name: readers[path.suffix](path) for path in folder.glob("out.*") if path.suffix in readers}
    assert all(found.values())
    return found
