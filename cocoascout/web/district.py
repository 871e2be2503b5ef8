"""All the app's surveys as one district, with one register."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from cocoascout.field.register import Register
from cocoascout.jobs.field_work import in_step
from cocoascout.results.district.folder import DistrictFolder
from cocoascout.results.district.surveys import Member, members_in
from cocoascout.results.folder import ResultsFolder
from cocoascout.web.library import Library, SavedSurvey, SurveySettings
from cocoascout.web.open_survey import folder_of


class LibraryDistrict(DistrictFolder):
    def __init__(self, library: Library) -> None:
        self.library = library
        self.entries: dict[str, SavedSurvey] = {}
        """By the name under which the district knows each."""
        members, namesakes = [], Counter[str]()
        for entry in reversed(library.surveys.entries()[0]):
            if (folder := folder_of(entry)).has_results:
                namesakes[entry.name] += 1
                name = entry.name if namesakes[entry.name] == 1 else f"{entry.name} [{namesakes[entry.name]}]"
                self.entries[name] = entry
                members.append(Member(name, folder))
        super().__init__(library.district, members, name="")

    def replace_register(self, register: Register) -> None:
        """Surveys that have a plot file of their own keep it."""
        served = [member for member in self.surveys.oldest_first if self.is_served_by_register(member)]
        self.keep_register(register)
        self.hand_out(served)

    def is_served_by_register(self, member: Member) -> bool:
        entry = self.entries.get(member.name)
        has_own_file = entry is not None and entry.settings.plots is not None
        return not has_own_file and all(plot in self.register.touching(plot.shape) for plot in member.record.plots)

    def list_not_flown(self, name: str) -> None:
        """The folder for outbreaks on farms that nobody has flown gets pages, as a survey has."""
        entries = (*self.library.surveys.entries()[0], *self.library.trash.entries()[0])
        listed = {entry.results.resolve() for entry in entries}
        for member in members_in(self.path):
            if member.folder.path.resolve() not in listed:
                self.library.surveys.add(SurveySettings(name, results=f"../../{self.path.name}/{member.name}"))


def join_district(library: Library, entry: SavedSurvey) -> None:
    """Give a new survey its plots, the district's rules, and what earlier flights over its ground know."""
    district = LibraryDistrict(library)
    if member := district.surveys.at(entry.results):
        if district.register and district.is_served_by_register(member):
            district.hand_out([member])
        district.hand_out_rules([member])
        district.surveys.catch_up(member)


@contextmanager
def changing_in_district(library: Library, folder: ResultsFolder) -> Iterator[ResultsFolder]:
    with in_step(LibraryDistrict(library).surveys, folder):
        yield folder
