"""Reads a district's surveys one at a time, for its map, its kit and its orders."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from cocoascout.field.kit import KitOptions, fingerprint
from cocoascout.field.orders import orders_to_print
from cocoascout.field.plots import check_plots
from cocoascout.field.register import Register, file_stem
from cocoascout.field.shapes import merged
from cocoascout.field.suspects import Status
from cocoascout.mapping.district.combine import District
from cocoascout.mapping.district.flights import Flight, flight_of
from cocoascout.mapping.order_sheets import Papers
from cocoascout.results import kit_folder, store
from cocoascout.results.district.surveys import Surveys
from cocoascout.results.folder_state import file_stamp
from cocoascout.results.written_files import WrittenFiles

FLOWN_AGAIN = 0.5
"""Of its ground. Such a flight gets no more spot checks."""
_flights: dict[Path, tuple[object, Flight]] = {}
"""Each folder's, with what it was made from. The web app asks for them with every page."""


def flights_of(surveys: Surveys) -> list[Flight]:
    """Oldest first."""
    flights = []
    for member in surveys.oldest_first:
        with surveys.working_on(member) as folder:
            file = folder.path / store.FILE
            key = member.name, member.link, folder.record.digest, file.is_file() and file_stamp(file)
            if _flights.get(folder.path, (None,))[0] != key:
                folder.check_same_farm(folder.evidence)
                _flights[folder.path] = key, flight_of(member.name, folder.evidence, folder.record, member.link)
            flights.append(_flights[folder.path][1])
    return flights


def log_digest(surveys: Surveys) -> str:
    return hashlib.sha256(" ".join(sorted(m.record.digest for m in surveys.oldest_first)).encode()).hexdigest()[:16]


def check_near_a_flight(register: Register, surveys: Surveys) -> None:
    middles = shapely.centroid([member.ground for member in surveys.oldest_first if not member.ground.is_empty])
    check_plots(register, np.reshape(shapely.get_coordinates(middles), (-1, 2)))


def orders_of(district: District, surveys: Surveys) -> Papers:
    """Those to print, each from the latest flight that answers for it."""
    papers, numbers = Papers(district.name), {f.name: {a.issued.number for a in f.accounts} for f in district.flights}
    for member in (member for member in surveys.oldest_first if numbers.get(member.name)):
        with surveys.working_on(member) as folder:
            orders = [order for order in orders_to_print(folder.findings) if order.number in numbers[member.name]]
            papers.add(folder.evidence, folder.findings, orders)
    return papers


def write_kit(written: WrittenFiles, district: District, surveys: Surveys, options: KitOptions) -> list[Path]:
    """An outbreak or an order that several flights know is listed once."""
    kit = kit_folder.KitWriter(written, district.name, file_stem([district.name]) or "district", options)
    flights = {flight.name: flight for flight in district.flights}
    leading = {(outbreak.sightings[0].flight.name, outbreak.suspect.id) for outbreak in district.outbreaks}
    leading |= {(flight.name, account.issued.number) for flight in district.flights for account in flight.accounts}
    for member in sorted(surveys.oldest_first, key=lambda member: member.name):
        if member.name not in flights or not _has_chosen_plots(flights[member.name], options):
            continue
        own = replace(options, spots=0) if _is_flown_again(flights[member.name], district) else options
        with surveys.working_on(member) as folder:
            folder.list_stops(own)
            known = [*(suspect.id for suspect in folder.findings.suspects), *folder.record.orders]
            kit.add(folder, own, leave_out={name for name in known if (member.name, name) not in leading})
    return kit.finish(_open_places(district, options))


def is_kit_out_of_date(written: WrittenFiles, district: District) -> bool:
    listed = kit_folder.listed_in(written)
    return listed is not None and listed != _open_places(district, kit_folder.kit_options(written))


def _open_places(district: District, options: KitOptions) -> str:
    suspects = (outbreak.suspect for outbreak in district.outbreaks)
    return fingerprint([s for s in suspects if s.status == Status.SUSPECTED and options.takes(s.plot)])


def _has_chosen_plots(flight: Flight, options: KitOptions) -> bool:
    labels = [*(plot.label for plot in flight.plots), *(suspect.plot for suspect in flight.suspects)]
    return options.labels is None or any(map(options.takes, labels))


def _is_flown_again(flight: Flight, district: District) -> bool:
    later = merged([other.judged for other in district.flights if flight.prefix in other.earlier_prefixes])
    return bool((flight.judged & later).area > FLOWN_AGAIN * flight.judged.area)
