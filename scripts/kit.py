"""Build an offline kit: python scripts/kit.py FOLDER --model NAME

Run it where localcal is installed, with the system and Python version of the machine that will use the kit.
"""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from localcal.core.errors import InputError, LocalcalError, ModelError
from localcal.core.hashing import file_sha256
from localcal.core.version import __version__
from localcal.models import catalogue, library

ROOT = Path(__file__).resolve().parent.parent
LLAMA = "llama-cpp-python"
STAMP = "llama-build.json"

# For each kind of processor: what the installer asks of it, and the options that build for exactly that.
X86 = (
    ["avx2", "fma", "f16c", "bmi2"],
    [f"-DGGML_{name}=ON" for name in ("SSE42", "AVX", "AVX2", "FMA", "F16C", "BMI2")],
)
ARM = (["asimddp"], ["-DGGML_CPU_ARM_ARCH=armv8.2-a+dotprod"])
PROCESSORS = {"x86_64": X86, "amd64": X86, "aarch64": ARM, "arm64": ARM}
# Without OpenMP, the other machine needs no library beyond C and C++'s own.
PORTABLE = ["-DGGML_NATIVE=OFF", "-DGGML_OPENMP=OFF", "-DLLAMA_OPENSSL=OFF", "-DLLAVA_BUILD=OFF"]


def pip_wheel(wheels: Path, *arguments: str, **variables: str) -> None:
    # Flags such as -march=native in the builder's environment would tie the kit to this processor.
    environment = {name: value for name, value in os.environ.items() if name not in ("CFLAGS", "CXXFLAGS")}
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", str(wheels), *arguments]
    subprocess.run(command, env=environment | variables, check=True)


def llama_wheel(wheels: Path, options: list[str]) -> Path:
    """Compile llama.cpp, unless an earlier run left the same build here. Every other wheel is dropped."""
    needs = (Requirement(line) for line in metadata.requires("localcal") or ())
    wanted = next(str(need) for need in needs if need.name == LLAMA)
    recipe, stamp = json.dumps([wanted, sys.platform, *options]), wheels / STAMP
    same = stamp.read_text(encoding="utf-8") == recipe
    for old in wheels.glob("*.whl"):
        if not (same and old.name.startswith("llama_cpp_python-")):
            old.unlink()
    if not any(wheels.glob("*.whl")):
        print("Compiling llama.cpp. This takes some minutes.", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            # The bindings never load this library, which takes half the time; they ignore -D for it.
            override = Path(scratch) / "lean.cmake"
            override.write_text("set(LLAMA_BUILD_COMMON OFF)\n", encoding="utf-8")
            arguments = ";".join([*options, f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={override.as_posix()}"])
            # pip's cache may hold a wheel that was built for this processor alone.
            fresh = ("--no-deps", "--no-cache-dir", "--no-binary", LLAMA)
            pip_wheel(wheels, *fresh, wanted, SKBUILD_CMAKE_ARGS=arguments, CMAKE_ARGS="")
        stamp.write_text(recipe, encoding="utf-8")
    return next(wheels.glob("*.whl"))


def copy_models(files: list[library.ModelFile], folder: Path) -> list[dict[str, str]]:
    """A model that localcal does not know by name has a file to `add` on the other machine."""
    if folder.exists():
        shutil.rmtree(folder)
    for file in files:
        shutil.copytree(file.path.parent, folder / file.name, copy_function=shutil.copyfile)
    return [
        {
            "name": file.name,
            "sha256": file.sha256,
            "add": "" if file.name in catalogue.shipped() else file.path.name,
        }
        for file in files
    ]


def write_checksums(kit: Path) -> None:
    """In the format of `sha256sum`."""
    paths = [kit / "install.py", kit / "kit.json", *kit.glob("wheels/*.whl"), *kit.glob("models/*/*")]
    names = sorted(path.relative_to(kit).as_posix() for path in paths)
    lines = [f"{file_sha256(kit / name)}  {name}\n" for name in names]
    (kit / "SHA256SUMS").write_bytes("".join(lines).encode())


def build(kit: Path, models: list[str]) -> None:
    if kit.exists() and any(kit.iterdir()) and not (kit / "wheels" / STAMP).exists():
        raise InputError(f"{kit} holds files that are not part of a kit.", "Choose a new folder.")
    if (machine := platform.machine().lower()) not in PROCESSORS:
        raise InputError(f"A kit is built on x86-64 or ARM64, and this is {machine}.")
    if any(map(catalogue.is_gguf, models)):
        raise InputError("A kit takes models by name.", "Name the file with `localcal models add NAME FILE`.")
    if set(models) == {catalogue.EMBEDDER}:
        raise InputError(
            "A kit needs a student.", "Name one with --model; the embedding model comes with it."
        )
    instructions, options = PROCESSORS[machine]
    print("Checking the models, and pulling any that are missing.", flush=True)
    files = [library.pull(name) for name in dict.fromkeys(models) if name != catalogue.EMBEDDER]
    try:
        files.append(library.pull(catalogue.EMBEDDER))
    except ModelError as error:
        print(f"The kit will lack the embedding model. {error}", flush=True)

    wheels = kit / "wheels"
    wheels.mkdir(parents=True, exist_ok=True)
    (wheels / STAMP).touch()
    (kit / "SHA256SUMS").unlink(missing_ok=True)
    llama = llama_wheel(wheels, PORTABLE + options)
    print("Collecting the other wheels.", flush=True)
    pip_wheel(wheels, str(llama), str(ROOT), "pip")
    description = {
        "localcal": __version__,
        "platform": sys.platform,
        "machine": machine,
        "python": list(sys.version_info[:2]),
        "glibc": platform.libc_ver()[1],
        "instructions": instructions,
        "models": copy_models(files, kit / "models"),
    }
    (kit / "kit.json").write_text(json.dumps(description, indent=2), encoding="utf-8")
    shutil.copyfile(Path(__file__).with_name("kit_install.py"), kit / "install.py")
    write_checksums(kit)
    print(f"The kit is in {kit}. On the other machine, run: python install.py FOLDER")
    print(f"The installer should print this fingerprint: {file_sha256(kit / 'SHA256SUMS')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--model",
        action="append",
        metavar="NAME",
        help=f"Repeat for more. [default: {catalogue.DEFAULT_MODEL}]",
    )
    arguments = parser.parse_args()
    try:
        build(arguments.folder.absolute(), arguments.model or [catalogue.DEFAULT_MODEL])
    except subprocess.CalledProcessError:
        sys.exit("Error: pip failed, as it says above. Building needs a network and a C++ compiler.")
    except (LocalcalError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
