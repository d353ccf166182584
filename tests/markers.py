"""Records with marker strings planted in every field, and a search for those strings."""

import io
import re
import zipfile

from tests import fakes

MARK = "zqxmark"


def marker(number):
    """One record's marker. It is a plain word, so that a vocabulary keeps it too."""
    return MARK + "".join("abcdefghij"[int(digit)] for digit in f"{number:03}")


def rows(*sizes, **options):
    """The synthetic review. Record N has `marker(N)` in each of its fields."""
    return [
        {
            "id": f"{word}-id",
            "doi": f"10.1000/{word}",
            "title": f"{word} {row['title']}",
            "abstract": f"{word} {row['abstract']}",
            "label": row["label"],
            "reason": f"{word} reason" * bool(row["label"]),
            "note": f"{word} note" * bool(row["label"]),
            "authors": f"{word}, A",
            "ward": word,
        }
        for number, row in enumerate(fakes.rows(*sizes, **options), 1)
        for word in [marker(number)]
    ]


def holds(content, word=MARK):
    """In any case, in UTF-8 or UTF-16, and inside archives too."""
    if re.search(word.encode(), content.replace(b"\0", b""), re.IGNORECASE):
        return True
    if not content.startswith(b"PK\3\4"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(holds(archive.read(name), word) for name in archive.namelist())


def found(folder, word=MARK):
    """The files under `folder` with the word in their name or bytes."""
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and (word in path.name or holds(path.read_bytes(), word))
    )


def tables(db, word):
    """The tables that hold the word. This sees through encryption."""
    return [name for name in db.table_names() if word in str(db.execute(f"SELECT * FROM {name}").fetchall())]
