"""The rules for all that leaves for a remote reflector: it is checked, then entered in the ledger, then sent."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from localcal.calibration import routes
from localcal.calibration.reflection import Request
from localcal.calibration.runner import Cost, Runner
from localcal.core.errors import LocalcalError, PrivacyError
from localcal.core.hashing import digest
from localcal.core.prompts import Answer, Prompt, Reading
from localcal.core.quoting import Doubts
from localcal.core.records import Record
from localcal.records import cases
from localcal.records.text import read_text
from localcal.store import calls, ledger, records
from localcal.store.calls import Call, Origin
from localcal.store.connection import transaction
from localcal.store.rows import Row
from localcal.tasks import review_toml
from localcal.tasks.styles import style_of


class DryRun(LocalcalError):
    """Ends a dry run. `payload` is the first that would leave, or None if the search asks for nothing new."""

    def __init__(self, payload: str | None) -> None:
        nothing = "" if payload else " This calibration has no new request for the reflector."
        super().__init__(f"Dry run: nothing was sent.{nothing}")
        self.payload = payload


class ReplyAwaited(LocalcalError):
    """The search is paused, with a request in `path`. It has used `answered` replies so far."""

    def __init__(self, path: Path, code: str, answered: int) -> None:
        super().__init__(
            f"Request {answered + 1} ({code}) is in {path}.",
            "Give it to a stronger model or a colleague, save the whole reply as a text file, and run the same "
            "command with `--reply FILE`. Add `--finish` to end with the replies so far.",
        )
        self.path, self.code, self.answered = path, code, answered


@dataclass
class PricedCost(Cost):
    """`money` is in the currency of the user's prices, and None where they gave none."""

    money: float | None = None


@dataclass(frozen=True)
class Disclosure:
    """What a calibration may send, beside counts. `public` of the `labelled` records may be quoted."""

    criteria: str
    wording: dict[str, str]
    labelled: int
    public: int


def disclosure(db: Database, folder: Path, harness: Path | None = None) -> Disclosure:
    """Needs no model, so that consent can be asked before any long work."""
    style = style_of(review_toml.read(read_text(folder / review_toml.FILE_NAME)).contract)
    start, labelled = routes.edited(style, harness) if harness else style.start(), cases.labelled(db)
    return Disclosure(style.contract.text, dict(start.parts), len(labelled), sum(r.public for r in labelled))


def turns(prompt: Prompt) -> tuple[str, str]:
    """A reflection prompt's system text and user text."""
    return "\n\n".join(m.text for m in prompt.messages), prompt.opening + prompt.body + prompt.asks[0].text


@dataclass(frozen=True)
class Errand:
    """One prompt on its way out."""

    student: Runner
    key: str
    prompt: Prompt
    shown: Sequence[Record]
    request: Request


class Outside(ABC):
    """A reflector that is not trusted with private records. A subclass carries the payload and the reply."""

    remote = True
    channel: str

    def __init__(self, destination: str, *, dry_run: bool) -> None:
        self._destination, self._dry_run = destination, dry_run
        self._used: defaultdict[Runner, dict[str, Call]] = defaultdict(dict)
        self._clean: set[tuple[Runner, Doubts]] = set()

    @property
    @abstractmethod
    def details(self) -> dict[str, object]: ...

    @abstractmethod
    def _fetch(self, errand: Errand) -> None:
        """Get the reply to a new prompt: `_clear` the payload, `_enter` it, and only then `_keep` a reply."""

    @abstractmethod
    def _tidy(self, reply: str, errand: Errand) -> str:
        """The stored reply, in the form that the request can read."""

    def write(self, student: Runner, prompt: Prompt, shown: Sequence[Record], request: Request) -> str | None:
        errand = Errand(student, calls.key(digest("model", self.details), prompt), prompt, shown, request)
        ask = calls.ask_hash(prompt.asks[0])
        if ask not in calls.find(student.db, errand.key):
            self._fetch(errand)
        call = self._used[student][errand.key] = calls.find(student.db, errand.key)[ask]
        return self._tidy(call.answer.values["text"], errand)

    def cost(self, student: Runner) -> Cost:
        # A calibration asks for this last, within the transaction that would adopt its artefact.
        if self._dry_run:
            raise DryRun(None)
        total = PricedCost()
        for key, call in self._used[student].items():
            total.add(call)
            for row in ledger.listed(student.db, key):
                if row["cost"] is not None:
                    total.money = (total.money or 0.0) + row["cost"]
        return total

    def _entries(self, db: Database) -> list[Row]:
        return [row for row in ledger.listed(db) if row["channel"] == self.channel]

    def _clear(self, errand: Errand, payload: str) -> None:
        """Refuse a prompt that quotes private text. A dry run ends here."""
        db, request = errand.student.db, errand.request
        public = [r for r in records.load(db, (record.id for record in errand.shown)) if r.public]
        allowed = [
            *turns(request.frame(errand.shown)),
            *request.style.start().parts.values(),
            *(record.text for record in public),
            *(row["reply"] or "" for row in self._entries(db)),
        ]
        doubts = Doubts.about("\n".join(turns(errand.prompt)), "\n".join(allowed))
        if (errand.student, doubts) not in self._clean:
            if (number := doubts.source(ledger.private_texts(db))) is not None:
                raise PrivacyError(
                    f"The request about `{request.component}` was not sent: it shares words with the private "
                    f"text of record {number}.",
                    f"Compare it with `localcal show record {number}` and reword it in your harness file, or use "
                    "a local reflector.",
                )
            self._clean.add((errand.student, doubts))
        if self._dry_run:
            raise DryRun(payload)

    def _enter(self, errand: Errand, payload: str) -> int:
        return ledger.enter(
            errand.student.db,
            errand.student.run_id,
            channel=self.channel,
            destination=self._destination,
            key=errand.key,
            shown=(record.id for record in errand.shown),
            payload=payload,
        )

    def _keep(
        self, errand: Errand, entry: int, answer: Answer, seconds: float = 0.0, money: float | None = None
    ) -> None:
        db, origin = errand.student.db, Origin(in_body=tuple(record.id for record in errand.shown))
        with transaction(db):
            (call,) = calls.save(
                db,
                errand.student.run_id,
                "reflector",
                errand.key,
                errand.prompt,
                origin,
                Reading((answer,)),
                seconds,
            ).values()
            ledger.answer(db, entry, call.id, money)
