"""Opening a bundle, and changing it as a forger would."""

import hashlib
import json
import zipfile

from localcal import verify


def files(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def rows(contents, name):
    return [json.loads(line) for line in contents[f"data/{name}.jsonl"].splitlines()]


def put(contents, name, changed):
    lines = (json.dumps(row, sort_keys=True, separators=(",", ":"), ensure_ascii=False) for row in changed)
    contents[f"data/{name}.jsonl"] = "".join(f"{line}\n" for line in lines).encode()


def mend_checksums(contents):
    def manifest(names):
        return "".join(f"{hashlib.sha256(contents[name]).hexdigest()}  {name}\n" for name in names).encode()

    contents["manifest-sha256.txt"] = manifest(name for name in contents if name.startswith("data/"))
    contents["tagmanifest-sha256.txt"] = manifest(["bagit.txt", "bag-info.txt", "manifest-sha256.txt"])
    return contents


def mend_chain(contents):
    """By the recipe in the bundle's README."""
    lines = sorted(
        (json.loads(line)["link"], name.removeprefix("data/tables/").removesuffix(".jsonl"), line.decode())
        for name, content in contents.items()
        if name.startswith("data/tables/")
        for line in content.splitlines()
    )
    last, history = "0" * 64, ["link,table,hash\n"]
    for number, table, line in lines:
        last = hashlib.sha256(f"{last}\n{table}\n{line}".encode()).hexdigest()
        history.append(f"{number},{table},{last}\n")
    contents["data/history.csv"] = "".join(history).encode()
    about = json.loads(contents["data/project.json"]) | {"history": {"links": len(lines), "head": last}}
    contents["data/project.json"] = json.dumps(about).encode()
    return mend_checksums(contents)


def forged(contents, folder, table, change):
    """The checks that fail once `change` is made to a table's rows, and the chain is mended."""
    changed = rows(contents, f"tables/{table}")
    change(changed)
    put(contents, f"tables/{table}", changed)
    return verify(pack(folder / "forged.zip", mend_chain(contents))).failed
