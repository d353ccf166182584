"""How a command ends when it fails. Only localcal's own messages are printed, since any other may quote a record."""

import logging
import os
import sys
import threading
import traceback
import warnings
from pathlib import Path

from localcal.cli.common import errors
from localcal.core import files
from localcal.core.errors import LocalcalError
from localcal.core.text import printable

TRACEBACK = "LOCALCAL_TRACEBACK"
SAFE = "What was finished is stored, and the same command goes on from there."
STOPPED = f"Stopped. {SAFE}"
FRAMES = 8


def describe(error: BaseException) -> str:
    from localcal.store.connection import explained

    try:
        with explained():
            raise error
    except LocalcalError as known:
        return f"Error: {known}"
    except OSError as known:
        place = f"{known.filename}: " if isinstance(known.filename, str) else ""
        return f"Error: {place}{known.strerror or known}. {files.REMEDIES.get(known.errno, '')}".strip()
    except KeyboardInterrupt:
        return STOPPED
    except MemoryError:
        return f"Error: The machine ran out of memory. Close other programs. {SAFE}"
    except BaseException:
        if os.environ.get(TRACEBACK):
            raise
    places = [
        f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)[-FRAMES:]
    ]
    return "\n".join(
        [
            f"Error: localcal met a fault that it did not expect ({type(error).__name__}). {SAFE}",
            *places,
            f"Please report these lines. The fault's message may quote a record; {TRACEBACK}=1 shows it.",
        ]
    )


def report(error: BaseException | None) -> None:
    if error is not None:
        errors.print(printable(describe(error)), style="red", soft_wrap=True)


def contain() -> None:
    """Close the other ways by which a library's message, or this process's memory, could be written out."""
    if os.environ.get(TRACEBACK):
        return
    threading.excepthook = lambda fault: report(fault.exc_value)
    sys.unraisablehook = lambda fault: report(fault.exc_value)
    warnings.simplefilter("ignore")
    logging.disable()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
