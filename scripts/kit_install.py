"""Install localcal from this kit, with no network: python install.py FOLDER

It needs nothing but Python. In the kit it is named install.py.
"""

import argparse
import ctypes
import hashlib
import json
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path
from typing import Any

WINDOWS_FEATURES = {"avx2": 40, "asimddp": 43}  # for IsProcessorFeaturePresent, which knows of no others here
# Run by the installed Python. A catalogue model is copied with its receipt, which `locate` then checks.
STORE_MODEL = """
import shutil, sys
from pathlib import Path
from localcal.models import catalogue, library
folder, file = Path(sys.argv[1]), sys.argv[2]
if not file:
    stored = catalogue.home() / "models" / folder.name
    shutil.copytree(folder, stored, copy_function=shutil.copyfile, dirs_exist_ok=True)
elif folder.name not in catalogue.load():
    library.add(folder.name, folder / file)
if library.locate(folder.name).sha256 != sys.argv[3]:
    sys.exit(f"The model store already has another model named {folder.name}.")
"""


class Refusal(Exception):
    pass


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def verified(kit: Path) -> list[str]:
    """The kit's files, each checked. Nothing else in the folder is used."""
    lines = (kit / "SHA256SUMS").read_text(encoding="utf-8").splitlines()
    sums = {line[66:]: line[:64] for line in lines}
    for name in {"kit.json": "", **sums}:
        if not (kit / name).is_file() or sha256(kit / name) != sums.get(name):
            raise Refusal(f"{name} is missing or damaged. Copy the kit again.")
    return list(sums)


def lacking(instructions: list[str]) -> list[str]:
    """Those of the kit's vector instructions that this processor does not have."""
    if sys.platform == "win32":
        present = ctypes.windll.kernel32.IsProcessorFeaturePresent
        return [one for one in instructions if one in WINDOWS_FEATURES and not present(WINDOWS_FEATURES[one])]
    if sys.platform == "darwin":
        if platform.machine() == "arm64":
            return []
        command = ["sysctl", "-n", "machdep.cpu.features", "machdep.cpu.leaf7_features"]
        listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    else:
        listed = Path("/proc/cpuinfo").read_text()
    return [one for one in instructions if one not in listed.lower().split()]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdecimal()]


def check_machine(needs: dict[str, Any]) -> None:
    wanted = "{platform} on {machine}, with Python {python[0]}.{python[1]}"
    here = {"platform": sys.platform, "machine": platform.machine().lower(), "python": sys.version_info[:2]}
    if wanted.format(**needs) != wanted.format(**here):
        raise Refusal(f"This kit is for {wanted.format(**needs)}. This is {wanted.format(**here)}.")
    if _numbers(platform.libc_ver()[1]) < _numbers(needs["glibc"]):
        raise Refusal(
            f"This kit needs glibc {needs['glibc']} or later. Build one on a system as old as this one."
        )
    if missing := lacking(needs["instructions"]):
        raise Refusal(
            f"This processor lacks {', '.join(missing).upper()}, which the kit's llama.cpp uses. Use a newer "
            "machine or, in a virtual one, let it use the host's processor type."
        )


def run(*command: object) -> None:
    # Settings that are meant for another Python or another pip could bring in packages from outside the kit.
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))}
    if subprocess.run(list(map(str, command)), env={**clean, "PIP_CONFIG_FILE": os.devnull}).returncode:
        raise Refusal("The install stopped, for the reason above. Mend that, and run it again.")


def install(kit: Path, target: Path) -> None:
    if target.exists() and any(target.iterdir()) and not (target / "pyvenv.cfg").exists():
        raise Refusal(f"{target} already holds other files. Choose a new folder.")
    print(f"Checking the kit. Its fingerprint is {sha256(kit / 'SHA256SUMS')}", flush=True)
    wheels = [kit / name for name in verified(kit) if name.endswith(".whl")]
    needs = json.loads((kit / "kit.json").read_bytes())
    check_machine(needs)

    print("Installing.", flush=True)
    venv.create(target, symlinks=os.name != "nt")
    programs = target / ("Scripts" if os.name == "nt" else "bin")
    python, pip = programs / "python", next(path for path in wheels if path.name.startswith("pip-"))
    options = ("--quiet", "--no-index", "--no-deps", "--force-reinstall", "--no-cache-dir")
    run(python, pip / "pip", "install", *options, *(path for path in wheels if path != pip))
    for model in needs["models"]:
        print(f"Copying {model['name']} to the model store.", flush=True)
        run(python, "-I", "-c", STORE_MODEL, kit / "models" / model["name"], model["add"], model["sha256"])
    run(programs / "localcal", "-C", target, "doctor", "--no-timing")
    print(f"\nInstalled. Try: {programs / 'localcal'} demo --model {needs['models'][0]['name']}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Install localcal from this kit, with no network.")
    parser.add_argument("folder", type=Path, help="A new folder for the program.")
    try:
        install(Path(__file__).resolve().parent, parser.parse_args().folder.absolute())
    except (Refusal, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
