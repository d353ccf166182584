"""Reflection across an air gap: a request leaves as a file, and a person brings back the reply."""

import re
from pathlib import Path

from localcal.calibration import replies
from localcal.calibration.outgoing import Errand, Outside, ReplyAwaited, turns
from localcal.calibration.reflection import NoMoreReplies
from localcal.calibration.runner import Cost, Runner
from localcal.core import files
from localcal.core.errors import InputError
from localcal.core.prompts import Answer
from localcal.records.text import check_file, read_text
from localcal.store.rows import Row

MAX_BYTES = 1_000_000

_CLOSING = "Begin your reply with this line, so that it can be matched to this request:"
_DATABASE = re.compile(r"\.db(-\w+)?$", re.IGNORECASE)
_CODE = re.compile(r"REQ\W{1,2}([0-9a-f]{4})\W{1,2}([0-9a-f]{4})", re.IGNORECASE)


def _code(digits: str) -> str:
    return f"REQ-{digits[:4]}-{digits[4:8]}".upper()


def _read(path: Path) -> str:
    check_file(path)
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name} is too large to be a request or a reply.", "Check the name.")
    return read_text(path)


class AirGap(Outside):
    """`calibrate` raises `ReplyAwaited` at each new request, once it is written to `request`.

    `reply` is the file that answers the last one. With `finish`, the search ends instead of asking again.
    """

    channel = "file"

    def __init__(
        self,
        request: str | Path,
        reply: str | Path | None = None,
        *,
        finish: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._path, self._finish = Path(request), finish
        super().__init__(self._path.name, dry_run=dry_run)
        if self._path.is_dir() or not self._path.parent.is_dir():
            raise InputError(
                f"The request cannot be written to {self._path}.", "Name a file in a folder that exists."
            )
        # Even reading a database that is open would drop its locks.
        if any(_DATABASE.search(Path(path).resolve().name) for path in (request, reply) if path):
            raise InputError("A request or a reply cannot be a database's file.", "Name a text file.")
        if dry_run and (reply or finish):
            raise InputError("A dry run takes no reply, and does not finish.")
        self._reply_name, self._reply = (Path(reply).name, _read(Path(reply))) if reply else ("", "")
        # In a whole conversation, the last exchange counts.
        codes = {_code("".join(found)) for found in _CODE.findall(self._reply.rpartition(_CLOSING)[2])}
        if reply and len(codes) != 1:
            raise InputError(
                f"{self._reply_name} {'names several requests' if codes else 'does not say which request it answers'}.",
                "It needs one reply, under the request's last line, which starts with REQ-.",
            )
        self._pending = codes.pop() if codes else None  # until the search reaches that request

    @property
    def details(self) -> dict[str, object]:
        return {"name": "air gap", "remote": True}

    def cost(self, student: Runner) -> Cost:
        self._refuse_stray_reply("needs no further reply")
        return super().cost(student)

    def _fetch(self, errand: Errand) -> None:
        code, entries = _code(errand.key), self._entries(errand.student.db)
        waiting = [row for row in entries if row["key"] == errand.key]
        if waiting and self._pending == code:
            self._wording(self._reply, errand)
            self._keep(errand, waiting[-1]["id"], Answer({"text": self._reply}))
            return
        self._refuse_stray_reply(f"is waiting at {code}")
        if self._finish:
            raise NoMoreReplies
        payload = "\n\n".join([*turns(errand.prompt), f"{_CLOSING}\n{code}\n"])
        self._clear(errand, payload)
        self._spare_other_files(entries)
        if not any(row["payload"] == payload and row["destination"] == self._path.name for row in waiting):
            self._enter(errand, payload)
        files.write_text(self._path, payload)
        raise ReplyAwaited(self._path, code, len(self._used[errand.student]))

    def _tidy(self, reply: str, errand: Errand) -> str:
        wording = self._wording(reply, errand)
        if self._pending == _code(errand.key):
            if self._wording(self._reply, errand) != wording:
                raise InputError(
                    f"{self._reply_name} is marked {self._pending}, which already has another reply.",
                    f"If it answers the request now in {self._path.name}, give it that file's last line instead.",
                )
            self._pending = None
        return wording

    def _wording(self, reply: str, errand: Errand) -> str:
        # A copy of the request may stand above the reply.
        lines, style = reply.rpartition(_CLOSING)[2].splitlines(), errand.request.style
        text = "\n".join(_CODE.sub("", line) for line in lines if not _is_code(line))
        return replies.wording(
            text,
            self._reply_name or "The reply",
            is_question=style.asks_questions,
            longest=style.longest_part,
        )

    def _refuse_stray_reply(self, state: str) -> None:
        if self._pending:
            raise InputError(
                f"{self._reply_name} answers {self._pending}, but this calibration {state}.",
                "Use the options and labels with which that request was made, or leave out `--reply`.",
            )

    def _spare_other_files(self, entries: list[Row]) -> None:
        """Only a request or a reply that the ledger holds is written over."""
        if not self._path.exists():
            return
        ours = {"", *(text.strip() for row in entries for text in (row["payload"], row["reply"]) if text)}
        try:
            if _read(self._path).strip() in ours:
                return
        except InputError:
            pass
        raise InputError(
            f"{self._path.name} holds something other than a request, and was not written over.",
            "Name another file with `--request`. If it holds your reply, give it with `--reply`.",
        )


def _is_code(line: str) -> bool:
    return bool(_CODE.search(line)) and not re.search(r"[^\W_]", _CODE.sub("", line))
