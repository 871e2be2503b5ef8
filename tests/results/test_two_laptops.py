"""A state machine: two laptops with one survey, and whatever their users may do, in any order."""

import shutil
import tempfile
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import shapely
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from cocoascout.core.errors import UserError
from cocoascout.field.findings import assess
from cocoascout.field.kit import KitOptions
from cocoascout.field.log.events import Action
from cocoascout.field.orders import orders_to_print, work_orders
from cocoascout.field.rules import Rules
from cocoascout.field.suspects import Status
from cocoascout.field.work.ledger import Step
from cocoascout.results.folder import ResultsFolder
from tests.mapping.farms import degrees, features, make_evidence, make_plot, make_site, metres
from tests.results.folders import imported, lat_lon, say, surveyed

MODELS = (
    [(-15, 12, 4), (14, -12, 3)],
    [(-12, 13, 6), (0, -20, 2)],
    [(14, -12, 3)],
)
"""What each finds in one flight."""
laptops, picks = st.sampled_from([0, 1]), st.sampled_from([0, 0, 0, 1, 2, 3])
counts, verdicts = st.sampled_from([None, 2, 9, 150]), st.sampled_from(["confirmed", "confirmed", "rejected"])


def flight(model):
    return make_evidence(make_site(MODELS[model], half_m=30))


class TwoLaptops(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        surveyed(self.scratch / "0", flight(0), [make_plot("A", (-25, -25, 25, 25))])
        shutil.copytree(self.scratch / "0", self.scratch / "1")
        self.notes = [set(), set()]
        """Each verdict has a note of its own. These are the ones that each laptop has taken in."""
        self.confirmations = set()
        self.entries = [set(), set()]
        self.sheets = []
        self.frozen = {}

    def teardown(self):
        shutil.rmtree(self.scratch)

    def folder(self, laptop):
        return ResultsFolder(self.scratch / str(laptop))

    def place(self, laptop, pick):
        places = sorted(self.folder(laptop).findings.places.values(), key=lambda place: place.lonlat)
        return places[pick % len(places)]

    def new_note(self, verdict):
        note = f"visit {len(self.sheets)} {sum(map(len, self.notes))}"
        self.confirmations |= {note} if verdict == "confirmed" else set()
        return note

    @rule(laptop=laptops, pick=picks, verdict=verdicts, trees=counts)
    def give_a_verdict(self, laptop, pick, verdict, trees):
        place, note = self.place(laptop, pick), self.new_note(verdict)
        say(self.folder(laptop), place.id, Action(verdict), trees=trees, note=note, seen=place.record.state)
        self.notes[laptop].add(note)
        assert self.folder(laptop).findings.places[place.id].status == verdict

    @rule(laptop=laptops, pick=picks, verdict=verdicts, trees=counts, is_new=st.booleans(), is_kobo=st.booleans())
    def import_a_sheet(self, laptop, pick, verdict, trees, is_new, is_kobo):
        verdict = "confirmed" if is_new else verdict
        note, named = self.new_note(verdict), f"new,{lat_lon(-20 + 9 * pick, -3 * pick)}"
        row = f"{named if is_new else f'{self.place(laptop, pick).id},,'},{verdict},{trees or ''},{note}"
        self.sheets.append((f"{len(self.sheets)}.csv", f"{row},{note if is_kobo else ''}", note))
        self.take_in(laptop, len(self.sheets) - 1, "")

    @rule(laptop=laptops, pick=picks, review=st.sampled_from(["", "", "Not Approved"]))
    def import_an_old_sheet(self, laptop, pick, review):
        if not self.sheets:
            return
        index, before = -1 - pick % len(self.sheets), self.state(self.folder(laptop).findings)
        was_known = self.sheets[index][2] in self.notes[laptop]
        self.take_in(laptop, index, review)
        assert review or not was_known or self.state(self.folder(laptop).findings) == before

    def take_in(self, laptop, index, review):
        name, row, note = self.sheets[index]
        with suppress(UserError):  # this laptop may never have had the id
            head = "id,lat,lon,verdict,trees,note,_uuid,_validation_status"
            if imported(self.folder(laptop), head, f"{row},{review}", name=name).recorded:
                self.notes[laptop].add(note)

    @rule(laptop=laptops, pick=picks)
    def undo(self, laptop, pick):
        place = self.place(laptop, pick)
        say(self.folder(laptop), place.id, Action.REOPENED)
        after = self.folder(laptop).findings.places.get(place.id)
        assert after is None or (after.status, after.decision) == (Status.SUSPECTED, None)

    @rule(laptop=laptops, pick=picks, action=st.sampled_from([Action.SENT, Action.DISMISSED, Action.REDRAWN]))
    def decide_at_the_desk(self, laptop, pick, action):
        place, before = self.place(laptop, pick), self.to_fell(laptop)
        with suppress(UserError):  # a scout has judged it
            say(self.folder(laptop), place.id, action, degrees(metres(place.outline).envelope))
        assert self.to_fell(laptop) == before

    @rule(laptop=laptops)
    def accept_the_outlines(self, laptop):
        folder = self.folder(laptop)
        for place in folder.findings.in_doubt:
            if place.verdict:
                folder.accept_outline(place.id)

    @rule(laptop=laptops, removal_m=st.sampled_from([None, 5, 18]))
    def redraw(self, laptop, removal_m):
        before = self.state(self.folder(laptop).findings)
        self.folder(laptop).redraw(rules=removal_m and Rules(removal_m=removal_m))
        assert removal_m or self.state(self.folder(laptop).findings) == before

    @rule(laptop=laptops, model=st.sampled_from([0, 1, 2]))
    def survey_again(self, laptop, model):
        before = self.to_fell(laptop)
        surveyed(self.folder(laptop).path, flight(model))
        assert self.to_fell(laptop) == before

    @rule(laptop=laptops)
    def print_the_papers(self, laptop):
        folder = self.folder(laptop)
        with folder.changing():
            with suppress(UserError):  # nothing is left to visit
                folder.make_kit(KitOptions(spots=1))
            folder.write_orders()
        issued = folder.record.digest
        assert [order.to_json() for order in folder.issue_orders()] == [
            o.to_json() for o in work_orders(folder.findings)
        ]
        assert folder.record.digest == issued

    @rule(laptop=laptops, pick=picks, step=st.sampled_from(["felled", *Step]), is_withdrawn=st.booleans())
    def report_work(self, laptop, pick, step, is_withdrawn):
        folder = self.folder(laptop)
        folder.issue_orders()
        if numbers := list(folder.record.orders):
            receipt = imported(folder, "id,verdict", f"{numbers[pick % len(numbers)]},{step}")
            for number in receipt.work:
                assert folder.record.orders[number].done(Step(step))
                if is_withdrawn:
                    assert folder.withdraw_work(number).step == step

    @rule(laptop=laptops, pick=picks, action=st.sampled_from([Action.UNSURE, Action.NOT_FOUND]))
    def come_back_with_no_verdict(self, laptop, pick, action):
        place, before = self.place(laptop, pick), self.to_fell(laptop)
        say(self.folder(laptop), place.id, action)
        assert self.to_fell(laptop).keys() == before.keys() - ({place.id} if action == Action.UNSURE else set())

    @rule(laptop=laptops, name=st.sampled_from(["field.sqlite", "field-copy.sqlite"]))
    def lose_a_copy_of_the_log(self, laptop, name):
        (self.folder(laptop).path / name).unlink()
        self.folder(laptop).refresh()

    @rule(laptop=laptops)
    def merge(self, laptop):
        own, other = self.folder(laptop), self.folder(1 - laptop)
        own.merge(other.path)
        self.notes[laptop] |= self.notes[1 - laptop]
        assert own.merge(other.path) == 0

    @rule()
    def merge_both_ways(self):
        one, other = (
            ResultsFolder(shutil.copytree(self.scratch / name, self.scratch / f"{name} copy")) for name in "01"
        )
        one.merge(self.scratch / "1")
        other.merge(self.scratch / "0")
        assert one.record.digest == other.record.digest
        states = [self.state(assess(flight(0), folder.record), decided=True) for folder in (one, other)]
        assert states[0] == states[1]
        assert self.orders(one) == self.orders(other)
        for folder in (one, other):
            shutil.rmtree(folder.path)

    @invariant()
    def nothing_entered_is_lost(self):
        for laptop in (0, 1):
            folder = self.folder(laptop)
            entries = {entry.id for entry in folder.record.log}
            assert entries >= self.entries[laptop]
            self.entries[laptop] = entries
            shown = {event.note for place in folder.findings.places.values() for event in place.record.events}
            assert shown >= self.notes[laptop]

    @invariant()
    def no_ground_is_ordered_without_a_confirmed_outbreak(self):
        for laptop in (0, 1):
            findings = self.folder(laptop).findings
            for order in work_orders(findings):
                for outbreak in (findings.places[outbreak.id] for outbreak in order.outbreaks):
                    assert outbreak.verdict.note in self.confirmations & self.notes[laptop]
                    assert {event.action for event in outbreak.record.standing} & {"rejected", "reopened"} == set()
                reach_m = shapely.union_all([metres(outbreak.outline) for outbreak in order.outbreaks])
                assert reach_m.buffer(findings.rules.removal_m + 0.2).contains(metres(order.removal))

    @invariant()
    def the_files_say_what_the_log_says(self):
        for laptop in (0, 1):
            folder = self.folder(laptop)
            drawn = [feature["properties"] for feature in features(folder.path / "suspects.geojson")]
            assert drawn == [suspect.properties() for suspect in assess(folder.evidence, folder.record).suspects]
            for page in folder.path.glob("orders-*.html"):
                named = {name for name in folder.findings.places if name in page.read_text(encoding="utf-8")}
                assert named == {
                    outbreak.id for order in orders_to_print(folder.findings) for outbreak in order.outbreaks
                }
                assert named <= self.to_fell(laptop).keys()

    @invariant()
    def no_ground_is_on_two_orders_and_none_changes_unless_it_is_amended(self):
        for laptop in (0, 1):
            folder = self.folder(laptop)
            live = [order.version for order in folder.record.orders.values() if not order.is_cancelled]
            felled = [
                order.version for order in folder.record.orders.values() if order.felling and not order.is_cancelled
            ]
            for orders in (live, felled + work_orders(folder.findings)):
                assert not any(one.shares_ground_with(other) for one, other in combinations(orders, 2))
            for issued in folder.record.orders.values():
                for entry_id, version in issued.versions.items():
                    assert self.frozen.setdefault(entry_id, version.to_json()) == version.to_json()

    @staticmethod
    def orders(folder):
        return {number: order.order.to_json() for number, order in folder.record.orders.items()}

    def to_fell(self, laptop):
        return {suspect.id: suspect.outline for suspect in self.folder(laptop).findings.suspects if suspect.is_ordered}

    @staticmethod
    def state(findings, decided=False):
        places = (place for place in findings.places.values() if not decided or place.record.fixed_outline)
        return {place.id: (place.properties(), place.outline) for place in places}


TestTwoLaptops = TwoLaptops.TestCase
TestTwoLaptops.settings = settings(
    derandomize=True, max_examples=12, stateful_step_count=16, deadline=None, suppress_health_check=list(HealthCheck)
)
