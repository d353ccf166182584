"""A review's folder. Each method is one command, and hands over to a package below.

Those packages are imported late, so that a command loads only what it uses.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from localcal.calibration import rules
from localcal.core import files
from localcal.core.errors import InputError
from localcal.core.progress import Progress, silent
from localcal.store import contracts, erasure, leftovers, locks
from localcal.store.connection import connect, creating, diagnose, explained, is_encrypted
from localcal.tasks.kinds import SCREENING
from localcal.tasks.review_toml import FILE_NAME

if TYPE_CHECKING:
    from sqlite_utils import Database

    from localcal.audit.bundle import Bundled
    from localcal.calibration.calibrating import Calibration
    from localcal.calibration.drafting import Drafted
    from localcal.calibration.evaluating import Evaluation, TaskEvaluation
    from localcal.calibration.portable import RoundTrip
    from localcal.calibration.predicting import Filled, Predicted
    from localcal.calibration.reflection import Reflector
    from localcal.calibration.student import Student
    from localcal.calibration.study import Study
    from localcal.core.cases import Result
    from localcal.core.records import Picked
    from localcal.records.documents import DocumentsReport
    from localcal.records.importing import ImportReport
    from localcal.review.agreement import Agreement
    from localcal.review.ahead import Ahead
    from localcal.review.checking import Checking
    from localcal.review.doubts import Doubts
    from localcal.review.merging import Merged
    from localcal.review.piles import Mode
    from localcal.review.sampling import Bound, Queue
    from localcal.review.session import Session
    from localcal.review.simulation import Simulation
    from localcal.review.stopping import Stop
    from localcal.store.groups import Brief
    from localcal.store.samples import Pool
    from localcal.tasks.review_toml import Settings
    from localcal.tasks.scoring import OwnMetric

DATABASE = "review.db"
DEFAULT_SEED = 10
DEFAULT_BUDGET = 6


class Project:
    """Make one with `Project.init` or `Project.open`, and close it, or use it in a `with` block."""

    def __init__(self, folder: Path, db: Database, passphrase: str | None = None) -> None:
        self.folder, self.db, self.passphrase = folder, db, passphrase

    @classmethod
    def init(
        cls,
        folder: str | Path,
        *,
        criteria: str | Path | None = None,
        task: str = "screening",
        style: str = "checklist",
        model: str | None = None,
        passphrase: str | None = None,
    ) -> Self:
        """Start a review. `criteria` is a text file of sentences or bullets. A `passphrase` encrypts it."""
        from localcal.calibration.founding import rules_text

        folder = Path(folder).absolute()
        source = rules_text(Path(criteria) if criteria else None, task=task, style=style, model=model)
        toml = folder / FILE_NAME
        # An init that was cut short may have left these same rules, with no database.
        if (folder / DATABASE).exists() or (toml.exists() and toml.read_bytes() != source.encode()):
            raise InputError(f"{folder} already holds a project.", "Choose another folder.")
        with files.writing(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with creating(folder / DATABASE, passphrase) as db:
            files.write_text(toml, source)
            rules.sync(db, toml)
        return cls.open(folder, passphrase)

    @classmethod
    def open(
        cls, folder: str | Path = ".", passphrase: str | None = None, progress: Progress = silent
    ) -> Self:
        """If `review.toml` is missing, it is written again. An erasure that was cut short is finished."""
        folder = Path(folder).absolute()
        if not (folder / DATABASE).exists():
            raise InputError(
                f"{folder} is not a project: it has no {DATABASE}.",
                "Name one with -C, or run `localcal init DIR`.",
            )
        db = connect(folder / DATABASE, passphrase, progress)
        project = cls(folder, db, passphrase if is_encrypted(db) else None)
        with ExitStack() as failed:
            failed.enter_context(project)
            erasure.purge(db)
            if not (folder / FILE_NAME).exists():
                rules.restore(db, folder / FILE_NAME)
            failed.pop_all()
        return project

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            diagnose(self.db, error)
        finally:
            self.close()

    @property
    def own_files(self) -> list[Path]:
        """What no output may overwrite."""
        names = FILE_NAME, DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm"
        return [*(self.folder / name for name in names), *leftovers.backups(self.folder / DATABASE)]

    def settings(self) -> Settings:
        """`review.toml` as it stands. Raises `ContractError` if frozen rules were edited."""
        return rules.sync(self.db, self.folder / FILE_NAME)

    def freeze(self) -> str:
        """Accept an edit to the rules as a new version, and give its hash."""
        return rules.sync(self.db, self.folder / FILE_NAME, accept=True).contract.hash

    def draft(self, protocol: str | Path, *, progress: Progress = silent) -> Drafted:
        """Add criteria from a protocol to `review.toml`, in the protocol's own words. It freezes nothing."""
        from localcal.calibration import drafting

        with locks.model(self.folder), explained():
            return drafting.draft(self.db, self.folder, Path(protocol), progress)

    def import_files(
        self,
        paths: Sequence[str | Path],
        *,
        source: str | None = None,
        columns: Mapping[str, str] | None = None,
        picked: Picked | None = None,
        public: bool = False,
        progress: Progress = silent,
    ) -> list[ImportReport | DocumentsReport]:
        from localcal.records.importing import import_files

        rules.refresh(self.db, self.folder / FILE_NAME)
        return import_files(
            self.db,
            [Path(path) for path in paths],
            source=source,
            columns=columns,
            picked=picked,
            public=public,
            progress=progress,
        )

    def split(
        self, *, seed: int = DEFAULT_SEED, train: int | None = None, val: int | None = None
    ) -> dict[str, int]:
        """Draw the training and validation records. The other labelled records are the test set."""
        from localcal.calibration import splits

        rules.refresh(self.db, self.folder / FILE_NAME)
        return splits.make(self.db, seed, train, val).summary

    def calibrate(
        self,
        *,
        budget: int | None = None,
        seed: int = DEFAULT_SEED,
        metric: str | OwnMetric = "separation",
        reflector: str | Reflector | None = None,
        harness: str | Path | None = None,
        few_shot: int = 0,
        progress: Progress = silent,
    ) -> Calibration:
        """Tune the harness and fit the decision. With `harness` or `few_shot`, the budget is 0 unless given."""
        from localcal.calibration import calibrating, reflectors, routes, splits
        from localcal.tasks import scoring
        from localcal.tasks.styles import style_of

        settings = rules.sync(self.db, self.folder / FILE_NAME, accept=True, progress=progress)
        scoring.scorer(style_of(settings.contract), metric)  # a wrong name fails before the model loads
        start = routes.edited(style_of(settings.contract), Path(harness)) if harness else None
        usual = 0 if start or few_shot else DEFAULT_BUDGET
        plan = calibrating.Plan(usual if budget is None else budget, seed, metric, start, few_shot)
        split = splits.current(self.db, seed)
        with (
            self.student(progress) as student,
            reflectors.opened(student, settings, self.folder, reflector) as chosen,
        ):
            return calibrating.calibrate(student, chosen, split, plan)[1]

    def evaluate(
        self, *, metric: OwnMetric | None = None, progress: Progress = silent
    ) -> Evaluation | TaskEvaluation:
        """Held-out figures beside the baseline's. Each call counts as a look at the test set."""
        from localcal.calibration import artefacts, evaluating

        with self.student(progress) as student:
            return evaluating.evaluate(
                student, artefacts.in_use(self.db, student.style, student.model), metric=metric
            )

    def run(
        self, *, limit: int | None = None, seconds: float | None = None, progress: Progress = silent
    ) -> Predicted | Filled:
        """Predict the records that have no decision and no current prediction, the likeliest first."""
        from localcal.calibration import predicting
        from localcal.review.queueing import likeliest_first

        with self.student(progress) as student:
            return predicting.run(student, limit, seconds, partial(likeliest_first, student, limit, seconds))

    def simulate(
        self, *, seed: int = DEFAULT_SEED, student: bool = True, progress: Progress = silent
    ) -> Simulation:
        """Replay a fully labelled review in ranked order. No decision or prediction is changed."""
        from localcal.review import simulation

        contract = self.settings().contract
        with explained():
            simulation.answers(self.db, contract)  # so that it fails before the model loads
            with self.student(progress) if student else nullcontext() as reader:
                return simulation.simulate(self.db, contract, reader, seed, progress)

    def ahead(self, student: bool = True) -> closing[Ahead]:
        """Embedding and reading in the background, for the length of a `with` block."""
        from localcal.review.ahead import Ahead

        connection = partial(connect, self.folder / DATABASE, self.passphrase)
        return closing(Ahead(connection, self.folder, self.settings().contract, reads=student))

    @contextmanager
    def review(
        self, reviewer: str = "", *, mode: Mode = "ranked", student: bool = True, progress: Progress = silent
    ) -> Iterator[Session]:
        """A sitting of screening. `mode` is ranked, sample, conflicts, unsure or doubts. A named reviewer is blind."""
        from localcal.review import session

        contract, ahead = self.settings().contract, lambda: self.ahead(student)
        with (
            explained(),
            session.opened(
                self.db, contract, ahead, reviewer=reviewer, mode=mode, progress=progress
            ) as sitting,
        ):
            yield sitting

    def check(self, reviewer: str = "") -> Checking:
        """For a task other than screening: the model's values, for a person to confirm or correct."""
        from localcal.review.checking import Checking

        self.settings()
        with explained():
            return Checking(self.db, reviewer)

    def awaiting(self) -> list[Result]:
        """The model's values that no one has confirmed, flagged ones first."""
        from localcal.calibration import confirming

        with explained():
            return confirming.awaiting(self.db)

    def confirm(
        self, result: Result, corrections: Mapping[str, str] | None = None, *, reviewer: str = ""
    ) -> dict[str, str]:
        """Make the values, as corrected, a reference example."""
        from localcal.calibration import confirming

        with explained():
            return confirming.confirm(self.db, result, corrections, reviewer=reviewer)

    def _only_screening(self, command: str) -> None:
        with explained():
            last = contracts.latest(self.db)
        if last and (task := last["body"]["task"]) != SCREENING:
            raise InputError(
                f"`{command}` is for screening, and this project's task is {task}.",
                "`localcal evaluate` measures this task's model.",
            )

    def stopping(self, reviewer: str = "") -> Stop:
        """The stopping test, on everyone's decisions or on those that one blind reviewer sees."""
        from localcal.review import stopping
        from localcal.store.reviewers import known

        self._only_screening("stopping")
        with explained():
            return stopping.current(self.db, self.settings().contract.policy.recall, known(self.db, reviewer))

    def draw_sample(
        self, size: int | None = None, *, pool: Pool = "undecided", seed: int = DEFAULT_SEED
    ) -> Bound:
        """Store a random sample, by default of the least size that can show the recall target."""
        from localcal.review import sampling

        self._only_screening("sample")
        return sampling.draw(self.db, pool, size, seed=seed, recall=self.settings().contract.policy.recall)

    def extend_sample(self, more: int | None = None) -> Bound:
        from localcal.review import sampling

        self._only_screening("sample")
        return sampling.extend(self.db, more, recall=self.settings().contract.policy.recall)

    def sample_queue(self, reviewer: str = "") -> Queue:
        """The latest sample's records that are still to be screened."""
        from localcal.review import sampling

        self._only_screening("sample")
        with explained():
            return sampling.queue(self.db, reviewer)

    def samples(self) -> list[Bound]:
        from localcal.review import sampling

        self._only_screening("sample")
        with explained():
            return sampling.bounds(self.db, self.settings().contract.policy.recall)

    def agreement(self) -> Agreement:
        from localcal.review import agreement

        self._only_screening("agreement")
        with explained():
            return agreement.measure(self.db)

    def merge(
        self,
        path: str | Path,
        *,
        passphrase: str | None = None,
        other_criteria: bool = False,
        after_erasure: bool = False,
        dry_run: bool = False,
        progress: Progress = silent,
    ) -> Merged:
        """Bring in a colleague's copy, which is only read. `passphrase` is theirs, by default this project's."""
        from localcal.review.merging import merge

        self.settings()
        return merge(
            self.db,
            Path(path),
            passphrase=passphrase or self.passphrase,
            other_criteria=other_criteria,
            after_erasure=after_erasure,
            dry_run=dry_run,
            progress=progress,
        )

    def doubts(
        self, *, limit: int | None = None, seconds: float | None = None, progress: Progress = silent
    ) -> Doubts:
        """People's exclusions that the model doubts."""
        from localcal.review import doubts

        self._only_screening("doubts")
        with self.student(progress) as student:
            return doubts.find(student, limit, seconds)

    def study(
        self,
        *,
        seeds: Sequence[int] = (10, 15, 25, 35, 42),
        budgets: Sequence[int] = (2, 6, 12, 24),
        metric: str = "separation",
        models: Sequence[str] = (),
        reflector: str | None = None,
        train: int | None = None,
        val: int | None = None,
        label_style: bool = True,
        figure: str | Path | None = None,
        progress: Progress = silent,
    ) -> list[Study]:
        """The paper's experiment, once per model. The artefact in use and the project's split stay as they are."""
        from localcal.calibration import reflectors, study, study_figure

        design, studies = study.Design(seeds, budgets, metric, train, val, label_style), []
        if figure:
            files.check_target(Path(figure), [".svg", ".png", ".pdf"], self.own_files)
        for model in models or [self.settings().model]:
            with (
                self.student(progress, model) as student,
                reflectors.opened(student, self.settings(), self.folder, reflector) as chosen,
            ):
                studies.append(study.study(student, chosen, design))
        if figure:
            with files.replacing(Path(figure)) as file:
                study_figure.draw([asdict(one) for one in studies]).savefig(
                    file, format=Path(figure).suffix[1:].lower()
                )
        return studies

    def save_artefact(self, path: str | Path, *, check: int = 4, progress: Progress = silent) -> RoundTrip:
        """Write the artefact in use as DSPy JSON, then reload it and predict `check` records again, uncached."""
        from localcal.calibration import artefacts, portable

        files.check_target(Path(path), [".json"], self.own_files)
        with self.student(progress) as student:
            artefact = artefacts.in_use(self.db, student.style, student.model)
            portable.save(student, artefact, Path(path))
            return portable.round_trip(student, artefact, Path(path), check)

    def export(
        self, path: str | Path, *, everything: bool = False, only: Sequence[str] = (), ranked: bool = False
    ) -> int:
        from localcal.records.exporting import export

        with explained():
            return export(
                self.db, Path(path), protected=self.own_files, everything=everything, only=only, ranked=ranked
            )

    def report(self, path: str | Path, *, with_text: bool = False) -> Path:
        """Write the report as one HTML page, and the flow diagram beside it as SVG."""
        from localcal.audit.report import write_report

        with explained():
            return write_report(self.db, Path(path), protected=self.own_files, with_text=with_text)

    def bundle(
        self,
        path: str | Path,
        *,
        with_text: bool = False,
        key: str | Path | None = None,
        key_password: str | None = None,
        progress: Progress = silent,
    ) -> Bundled:
        """Write the audit bundle, signed if a minisign `key` is given."""
        from localcal.audit.bundle import write_bundle

        with explained(), leftovers.bundling(self.folder):
            return write_bundle(
                self.db,
                Path(path),
                folder=self.folder,
                protected=self.own_files,
                passphrase=self.passphrase,
                with_text=with_text,
                key=Path(key) if key else None,
                key_password=key_password,
                progress=progress,
            )

    def identify(self, aliases: Sequence[str] = ()) -> list[dict[str, Any]]:
        """The records and reviewers that a bundle's keyed hashes stand for; by default, all."""
        from localcal.store.evidence import identify

        with explained():
            return identify(self.db, aliases)

    def encrypt(self, passphrase: str) -> None:
        """Encrypt the database, or change its passphrase."""
        from localcal.store import encryption

        self.db = encryption.rewrite(self.db, self.folder / DATABASE, passphrase)
        self.passphrase = passphrase

    def find(self, names: Sequence[str] = (), *, numbers: Sequence[int] = ()) -> list[Brief]:
        """The records with these source ids, DOIs or numbers, and their duplicates."""
        from localcal.records.erasing import numbered
        from localcal.store.groups import brief

        return [brief(self.db, number) for number in numbered(self.db, names, numbers)]

    def erase(self, names: Sequence[str] = (), *, numbers: Sequence[int] = ()) -> erasure.Erased:
        """Erase what `find` gives, and all that was made from its text. This cannot be undone."""
        found = [one.number for one in self.find(names, numbers=numbers)]
        with locks.model(self.folder):
            leftovers.sweep(self.folder / DATABASE)
            return erasure.erase(self.db, found)

    def status(self) -> dict[str, Any]:
        from localcal.calibration import showing

        with explained():
            return {**showing.status(self.db), "erased": erasure.notes(self.db)}

    def show(self, topic: str = "harness", number: int | None = None) -> Any:
        from localcal.calibration import showing

        with explained():
            return showing.show(self.db, topic, number)

    @contextmanager
    def student(self, progress: Progress = silent, model: str | None = None) -> Iterator[Student]:
        """The model, loaded for the length of the block."""
        from localcal.calibration import student

        with (
            locks.model(self.folder),
            explained(),
            student.opened(self.db, self.settings(), self.folder, progress, model) as opened,
        ):
            yield opened
