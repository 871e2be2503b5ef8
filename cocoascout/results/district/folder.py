"""The one owner of a district's folder. It has no log of its own: all that is entered goes to its surveys'."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from cocoascout.core.errors import UserError
from cocoascout.core.evidence import Evidence
from cocoascout.core.files import as_bytes, move, unused_path
from cocoascout.core.i18n import Message, language
from cocoascout.core.paths import folder_name
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.entries import standing
from cocoascout.field.log.receipt import Receipt
from cocoascout.field.log.record import FAR_M, EntryKind
from cocoascout.field.register import Register
from cocoascout.field.rules import Rules
from cocoascout.field.work.ledger import WorkDone
from cocoascout.field.work.order import Order
from cocoascout.mapping.district import district_files
from cocoascout.mapping.district.combine import District, combine, without_names
from cocoascout.mapping.district.flights import ground_of, plots_within
from cocoascout.mapping.order_sheets import CORNERS_FILE
from cocoascout.readers import kept_register
from cocoascout.readers.form_exports import ExportedPhotos
from cocoascout.readers.verdict_sheets import VerdictSheet
from cocoascout.results import kit_folder, store
from cocoascout.results.district import papers
from cocoascout.results.district.routing import Router
from cocoascout.results.district.surveys import Member, Surveys, members_in
from cocoascout.results.folder import ResultsFolder
from cocoascout.results.outputs import SHARED_MAP_FILE, out_of_date_notices, remove, write_files, written_file
from cocoascout.results.publication import PAPERS
from cocoascout.results.stored_work import Source
from cocoascout.results.written_files import WrittenFiles

NOT_FLOWN = "not-flown"
"""The name and the survey id of the results folder for outbreaks that are reported where nobody has flown."""


class DistrictFolder:
    """Its surveys are its subfolders, and any `others`. Make a new object for each command."""

    def __init__(self, path: Path, others: Sequence[Member] = (), name: str | None = None) -> None:
        self.path, self._others, self._name = path, others, name
        self.notices: list[Message] = []
        self._out_of_date: dict[str, Message] = {}
        is_drawn = (path / district_files.SUMMARY_FILE).exists()
        self.written = WrittenFiles(path, unlisted=district_files.FILES if is_drawn else ())

    @cached_property
    def surveys(self) -> Surveys:
        given = {member.folder.path.resolve() for member in self._others}
        return Surveys([*(m for m in members_in(self.path) if m.folder.path.resolve() not in given), *self._others])

    @cached_property
    def register(self) -> Register:
        return kept_register.read_kept_register(self.path)

    @cached_property
    def district(self) -> District:
        """As its surveys stand now. Nothing is written."""
        flights, last = papers.flights_of(self.surveys), self._last_summary()
        name = self._name if self._name is not None else last.get("name", folder_name(self.path.resolve()))
        return combine(
            name, flights, self.register, dict(sorted({**self.surveys.failures, **self.failed_flights}.items()))
        )

    @cached_property
    def failed_flights(self) -> Mapping[str, Message]:
        """Of the last campaign. An older version kept only their words."""
        if "failed" in self.written.notes:
            return {name: Message.from_json(why) for name, why in self.written.notes["failed"].items()}
        failed = self._last_summary().get("failed", ())
        return {item["flight"]: Message("{why}", why=item["reason"]) for item in failed}

    def keep_register(self, register: Register) -> None:
        self.written.write_all({kept_register.FILE: kept_register.register_text(register)})
        self.register = register

    def hand_out(self, members: Sequence[Member]) -> None:
        """Give each survey the plots of the register that it photographed."""
        for member in members:
            with self.surveys.working_on(member) as folder:
                photographed = ground_of(folder.evidence)[0]
                plots = plots_within(self.register, photographed) if folder.evidence.sites else list(self.register)
                if plots != folder.record.plots:
                    folder.configure(plots=plots)

    @property
    def rules(self) -> Rules | None:
        """The last that were given for the whole district."""
        return Rules.from_data(self.written.notes["rules"]) if "rules" in self.written.notes else None

    def keep_rules(self, rules: Rules) -> None:
        self.written.notes["rules"] = rules.to_data()
        self.written.write_all({})

    def hand_out_rules(self, members: Sequence[Member], *, replacing: bool = False) -> None:
        """To the surveys that were given none, or to all."""
        for member in members if self.rules else ():
            with self.surveys.working_on(member) as folder:
                if replacing or not standing(folder.record.log, EntryKind.RULES):
                    folder.configure(rules=self.rules)

    def redraw(self, *, plots: Register | None = None, rules: Rules | None = None, shared: bool = False) -> None:
        with self._changing(shared=shared):
            if plots is not None:
                papers.check_near_a_flight(plots, self.surveys)
                self.keep_register(plots)
                self.hand_out(self.surveys.oldest_first)
            if rules is not None:
                self.keep_rules(rules)
                self.hand_out_rules(self.surveys.oldest_first, replacing=True)

    def record_sheet(self, sheet: VerdictSheet, photos: ExportedPhotos | None = None) -> Receipt:
        """If a row is refused, nothing is recorded in any survey."""
        receipt = Receipt(warnings=list(sheet.assumptions))
        with self._changing():
            parts = Router(self.surveys.oldest_first).divide(sheet)
            shares = [(member or self._not_flown(part), part) for member, part in parts.items()]
            for member, part in shares:
                member.folder.check_sheet(part)
                member.folder.release()
            self._take_down_papers()
            for member, part in shares:
                receipt.add(member.folder.record_sheet(part, photos))
                self.surveys.note(member)
        return receipt

    def accept_outline(self, place_id: str) -> None:
        with self._changing():
            Router(self.surveys.oldest_first).holder_of(place_id).folder.accept_outline(place_id)

    def withdraw_work(self, number: str, entry_id: str | None = None) -> WorkDone:
        with self._changing():
            return Router(self.surveys.oldest_first).holder_of(number).folder.withdraw_work(number, entry_id)

    def make_kit(self, options: KitOptions) -> list[Path]:
        """One for all the flights, in the current language."""
        with self._changing():
            return papers.write_kit(self.written, self.district, self.surveys, options)

    def issue_orders(self) -> None:
        """The latest flights first, each knowing what its neighbours have just issued."""
        with self._changing():
            for member in reversed(self.surveys.oldest_first):
                if any(place.is_touched for place in member.record.places.values()):
                    self.surveys.update(member)
                    with self.surveys.working_on(member) as folder:
                        folder.issue_orders()

    def write_orders(self) -> tuple[list[Order], Path | None]:
        """Issue them, and print them in the current language."""
        self.issue_orders()
        printed, name = papers.orders_of(self.district, self.surveys), f"orders-{language()}.html"
        if printed.orders:
            self.written.write_all({name: printed.page, CORNERS_FILE: printed.gpx})
            self.written.notes["papers"] = papers.log_digest(self.surveys)
            self.written.save()
        return printed.orders, self.path / name if printed.orders else None

    def merge(self, other: Path) -> int:
        """From another copy of the district, or one results folder. A survey that is not here yet is copied in."""
        alone = Member(folder_name(other.resolve()), ResultsFolder(other))
        is_survey = alone.folder.has_results
        theirs = Surveys([alone] if is_survey else members_in(other))
        if not theirs.oldest_first and not theirs.failures:
            raise UserError("{folder} holds no survey. Name the folder that was given to --out.", folder=other)
        with self._changing(may_be_empty=True):
            self._take_down_papers()
            if not self.register and not is_survey and (register := kept_register.read_kept_register(other)):
                self.keep_register(register)
            added = self.take_in(theirs.oldest_first)
        self.notices += _named(theirs.failures)
        return added

    def take_in(self, members: Sequence[Member]) -> int:
        """Results folders from elsewhere, which are only read. Returns how many entries were new."""
        own, added = {member.totals.survey_id: member for member in self.surveys.oldest_first}, 0
        for member in members:
            if twin := own.get(member.totals.survey_id):
                with self.surveys.working_on(twin) as folder:
                    added += folder.merge(member.folder.path) if folder.log.lacking(member.record.log) else 0
            else:
                scratch = self.path / f".part-{member.name}"
                shutil.copytree(
                    member.folder.path, scratch, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.lock")
                )
                path = move(scratch, unused_path(self.path / member.name))
                own[member.totals.survey_id] = Member(path.name, ResultsFolder(path))
                added += len(member.record.log)
        self.look_again()
        return added

    def look_again(self) -> None:
        """After a survey was added."""
        if "surveys" in vars(self):
            earlier = vars(self).pop("surveys")
            self.surveys.failures |= earlier.failures
            self.surveys.notices += earlier.notices

    def draw(self, *, shared: bool = False) -> None:
        vars(self).pop("district", None)
        contents = district_files.district_files(self.district)
        if shared or self.written.names(SHARED_MAP_FILE):
            contents[SHARED_MAP_FILE] = district_files.district_map(without_names(self.district))
        is_kit_old = papers.is_kit_out_of_date(self.written, self.district)
        contents |= {kit_folder.WARNING_FILE: kit_folder.warning_text()} if is_kit_old else {}
        self.written.notes["failed"] = {name: why.to_json() for name, why in self.failed_flights.items()}
        self.path.mkdir(parents=True, exist_ok=True)
        failures = self.take_down_old_papers()
        failures |= remove(self.written, [] if is_kit_old else self.written.names(kit_folder.WARNING_FILE))
        failures |= write_files(self.written, {name: as_bytes(text) for name, text in contents.items()})
        self.written.save()
        self._out_of_date = failures
        said = [*self.surveys.notices, *_named(self.district.failures), *self.written.notices]
        said += [kit_folder.OUT_OF_DATE] * is_kit_old + out_of_date_notices(failures)
        self.notices = list(dict.fromkeys([*self.notices, *said]))

    def file(self, name: str) -> Path:
        """One that the last change was to write. Raises why it could not be."""
        return written_file(self.path / name, self._out_of_date)

    def take_down_old_papers(self) -> dict[str, Message]:
        """The printed orders go as soon as anything else is entered. Returns why any is still there."""
        is_printed = any(map(self.written.names, PAPERS))
        is_old = is_printed and self.written.notes.get("papers") != papers.log_digest(self.surveys)
        return self._take_down_papers() if is_old else {}

    def _take_down_papers(self) -> dict[str, Message]:
        return remove(self.written, [name for name in PAPERS if self.written.names(name)])

    @contextmanager
    def _changing(self, *, shared: bool = False, may_be_empty: bool = False) -> Iterator[None]:
        if not (self.surveys.oldest_first or may_be_empty):
            for why in self.surveys.failures.values():
                raise UserError(why.template, **why.values)
            raise UserError("{folder} holds no survey. Name the folder that was given to --out.", folder=self.path)
        self.surveys.catch_up()
        vars(self).pop("district", None)
        yield
        self.look_again()
        self.surveys.catch_up()
        self.draw(shared=shared)

    def _not_flown(self, sheet: VerdictSheet) -> Member:
        """Made when first needed, with the whole register and the latest rules."""
        for verdict in sheet.verdicts:
            if not self.register.touching(verdict.spot, FAR_M):
                raise UserError(
                    "{where}: that place is outside every flight and every plot of the register. Check its latitude "
                    "and longitude, or give the register. Nothing was recorded.",
                    where=verdict.row.where if verdict.row else sheet.name,
                )
        if known := next((m for m in self.surveys.oldest_first if m.totals.survey_id == NOT_FLOWN), None):
            self.hand_out([known])
            return known
        folder = ResultsFolder(unused_path(self.path / NOT_FLOWN))
        picture = partial(store.read_picture, folder.path)
        blank = Evidence.blank(
            survey_id=NOT_FLOWN, name=self.district.name, flown_s=None, simulated=False, picture=picture
        )
        rules = self.rules or self.surveys.oldest_first[-1].record.rules
        with folder.surveying() as opened:
            folder.save_survey(opened, blank, Source("", "", {}), plots=list(self.register), rules=rules)
        return Member(folder.path.name, folder)

    def _last_summary(self) -> Mapping[str, Any]:
        try:
            return dict(json.loads((self.path / district_files.SUMMARY_FILE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}


def _named(failures: Mapping[str, Message]) -> list[Message]:
    return [Message("{flight} failed: {reason}", flight=name, reason=why) for name, why in failures.items()]
