"""One command of `commands.py`, in a process of its own: commands_child.py RESULT.json CALL MODEL ARGUMENT...

CALL names the Python call behind the command, which gets a clock of its own, shared with `Project.open`.
MODEL is `stand-in`, `real` or `none`.
"""

import json
import pkgutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

KEYS = [*"eeeeieeeee", "q"]
spent: dict[str, float] = defaultdict(float)


@contextmanager
def clock(name: str) -> Iterator[None]:
    """Blocks of one name may nest."""
    before, began = spent[name], time.perf_counter()
    try:
        yield
    finally:
        spent[name] = before + time.perf_counter() - began


def time_call(name: str) -> None:
    """A name without a colon is one of `Project`'s methods."""
    full = f"localcal.{name}" if ":" in name else f"localcal.project:Project.{name}"
    module, _, path = full.partition(":")
    inner, _, last = path.rpartition(".")
    with clock("call") if ":" in name else nullcontext():  # as a method's time includes its imports
        owner = pkgutil.resolve_name(f"{module}:{inner}")
    original: Callable[..., Any] = getattr(owner, last)

    @contextmanager
    def entered(*arguments: Any, **options: Any) -> Iterator[Any]:
        with ExitStack() as stack:
            with clock("call"):
                session = stack.enter_context(original(*arguments, **options))
            yield session

    setattr(owner, last, entered if name == "review" else clock("call")(original))


def time_model(real: bool) -> None:
    from localcal.models import select

    usual = select.open_backend

    def opened(*arguments: Any, **options: Any) -> Any:
        from stand_in import StandIn

        with clock("loading"):
            backend: Any = usual(*arguments, **options) if real else StandIn()
        read = backend.read

        def timed(*prompts: Any, **how: Any) -> Iterator[Any]:
            readings = read(*prompts, **how)
            while reading := clock("model")(next)(readings, None):
                yield reading

        backend.read = timed
        return backend

    select.open_backend = opened


def peak_megabytes() -> float:
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset) / 10**6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (10**6 if sys.platform == "darwin" else 977)


def main() -> None:
    result, call, model, *arguments = sys.argv[1:]
    sys.argv = ["localcal", *arguments]
    from localcal.cli.main import main as command

    if model != "none":
        time_model(model == "real")
    for name in ("open", call) if call else ():
        time_call(name)
    with ExitStack() as stack:
        if call == "review":
            sys.path.append(str(Path(__file__).parents[2]))
            stack.enter_context(pkgutil.resolve_name("tests.tour:typing")(KEYS))
        try:
            command()
        finally:
            figures = {**spent, "cpu": time.process_time(), "megabytes": peak_megabytes()}
            Path(result).write_text(json.dumps(figures))


if __name__ == "__main__":
    main()
