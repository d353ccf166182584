"""The install, the processor and the GPU."""

import platform
import re
import subprocess
import sys
from importlib import metadata

from packaging.requirements import Requirement

from localcal.core.version import __version__
from localcal.doctor.check import Check
from localcal.models.machine import threads

VECTORS = ("AVX512", "AVX2", "AVX", "SVE", "NEON")
REBUILD = "Install again with `pip install --force-reinstall --no-cache-dir llama-cpp-python`, or from a kit."
_PROBE = """
import llama_cpp
llama_cpp.llama_backend_init()
print(llama_cpp.llama_print_system_info().decode(), "| OFFLOAD =", int(llama_cpp.llama_supports_gpu_offload()))
"""


def install() -> Check:
    faults = []
    for need in map(Requirement, metadata.requires("localcal") or ()):
        if need.marker is None or need.marker.evaluate({"extra": ""}):
            try:
                if not need.specifier.contains(found := metadata.version(need.name), prereleases=True):
                    faults.append(f"{need.name} is {found}, not {need.specifier}")
            except metadata.PackageNotFoundError:
                faults.append(f"{need.name} is missing")
    if faults:
        return Check("install", "fail", f"{'; '.join(faults)}.", "Install localcal again.")
    finding = f"localcal {__version__} on Python {platform.python_version()}, with all that it needs."
    return Check("install", "ok", finding)


def llama() -> list[Check]:
    """llama.cpp is started in another process, since a build for a newer processor dies without an exception."""
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True, check=False)
    if probe.returncode:
        finding = (
            f"llama.cpp does not start here (status {probe.returncode}). It may be built for another machine."
        )
        return [Check("cpu", "fail", finding, REBUILD)]
    return built_with(set(re.findall(r"(\w+) = 1", probe.stdout)))


def built_with(features: set[str]) -> list[Check]:
    used = ", ".join(name for name in VECTORS if name in features)
    cpu = Check("cpu", "ok", f"llama.cpp uses {used}. Threads: {threads()}.")
    if features.isdisjoint({"AVX2", "NEON"}):
        cpu = Check(
            "cpu", "warn", "llama.cpp uses neither AVX2 nor NEON, so it is several times slower.", REBUILD
        )
    if "OFFLOAD" in features:
        return [cpu, Check("gpu", "ok", "llama.cpp puts the model on the GPU.")]
    return [cpu, Check("gpu", "ok", "No offload: this llama.cpp runs the model on the processor.")]
