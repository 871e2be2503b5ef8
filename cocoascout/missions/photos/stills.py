"""Photos become frames, placed by their own tags or else by a flight log."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from PIL import Image

from cocoascout.core.arrays import Array
from cocoascout.core.frames import Fix, Frame
from cocoascout.core.i18n import Message
from cocoascout.missions.file_outcomes import FileOutcomes
from cocoascout.missions.lens import camera_for
from cocoascout.missions.options import CardOptions
from cocoascout.missions.photos.photo_files import Photo, decode_photo
from cocoascout.missions.telemetry.clocks import Answer, events_of, find_offset, snap
from cocoascout.missions.telemetry.flight_logs import Log, look_up
from cocoascout.missions.telemetry.motion import PictureRun

WHOLE_SECONDS_S, FRACTIONS_S = 0.65, 0.3
"""How near its event a photo's time falls, with and without the rounding of EXIF's whole seconds."""
BURST_GAP_S = 120
MAX_DRIFT_S = 15
UNTIMED_ERROR_M = 2.5
UNCHECKED_ERROR_M = 10.0
COPIES_COMPARED = 8


def add_stills(photos: Sequence[Photo], logs: Sequence[Log], options: CardOptions, ledger: FileOutcomes) -> None:
    by_clock: dict[str | None, list[Photo]] = defaultdict(list)
    for photo in _without_edited_copies(photos, ledger):
        if photo.fix:
            _add(photo, photo.fix, photo.taken_s, options, ledger)
        elif not logs:
            ledger.note(photo.entry, reason=Message("It has no GPS position. Put the flight's log in the same folder."))
        elif photo.taken_s is None:
            ledger.note(photo.entry, reason=Message("It has neither a GPS position nor a time to find in the log."))
        else:
            by_clock[photo.clock].append(photo)
    for same_clock in by_clock.values():
        _place(sorted(same_clock, key=lambda photo: (photo.taken_s, photo.entry.name)), logs, options, ledger)


def _place(photos: list[Photo], logs: Sequence[Log], options: CardOptions, ledger: FileOutcomes) -> set[Log]:
    """Returns the logs used. One offset for all is the strongest evidence; flights that it fails are tried alone."""
    reel, bursts = _reel(photos, options), list(_bursts(photos))
    given_s = options.clock_offset_s
    if given_s is None and photos[0].clock is None and _share_logged(reel.times_s, logs) > 0:
        given_s = 0.0
    answer = Answer(given_s) if given_s is not None else find_offset(reel, logs)
    if answer.offset_s is None:
        if _is_believable(reel, answer, logs):
            ledger.assumptions.append(
                Message("The camera's clock is taken to be right: nothing could check it. If not, give --clock-offset.")
            )
            _add_from_logs(photos, reel, 0.0, logs, options, ledger, UNCHECKED_ERROR_M)
            return set(logs)
        reason = _refusal(answer)
        for photo in photos:
            ledger.note(photo.entry, reason=reason)
        return _place_apart(bursts, logs, options, ledger) if len(bursts) > 1 else set()
    left: list[list[Photo]] = []
    used: set[Log] = set()
    for burst in bursts:
        burst_reel, offset_s = _reel(burst, options), answer.offset_s
        near = [log for log in logs if any(log.covers(time_s + offset_s) for time_s in burst_reel.times_s)]
        if near and len(bursts) > 1 and given_s is None:  # clocks drift between flights
            refined_s = find_offset(burst_reel, near, (offset_s - MAX_DRIFT_S, offset_s + MAX_DRIFT_S)).offset_s
            offset_s = offset_s if refined_s is None else refined_s
        _add_from_logs(burst, burst_reel, offset_s, near, options, ledger)
        left += [] if near else [burst]
        used.update(near)
    if used and given_s is None:
        used |= _place_apart(left, [log for log in logs if log not in used], options, ledger)
    return used


def _place_apart(
    bursts: list[list[Photo]], logs: Sequence[Log], options: CardOptions, ledger: FileOutcomes
) -> set[Log]:
    """Each with a log of its own, as when the clock was reset between batteries."""
    used: set[Log] = set()
    for burst in sorted(bursts, key=len, reverse=True):
        if unused := [log for log in logs if log not in used]:
            used |= _place(burst, unused, options, ledger)
    return used


def _is_believable(reel: PictureRun, answer: Answer, logs: Sequence[Log]) -> bool:
    """Whether the clock as set puts the photos in the flight, with neither events nor pictures to say otherwise."""
    fits_as_set = any(abs(offset_s) < 2 for offset_s in answer.likeliest_s)
    return fits_as_set and not len(events_of(logs)) and _share_logged(reel.times_s, logs) > 0.9


def _refusal(answer: Answer) -> Message:
    if not answer.likeliest_s:
        return Message("It has no GPS position and matches no flight log here. Add its log, or give --clock-offset.")
    return Message(
        "The photos fit the log in more than one way. Give --clock-offset: the seconds to add to the camera's "
        "clock to get the log's. The likeliest are {offsets}.",
        offsets=", ".join(f"{offset_s:.1f}" for offset_s in answer.likeliest_s[:5]),
    )


def _add_from_logs(
    photos: list[Photo],
    reel: PictureRun,
    offset_s: float,
    logs: Sequence[Log],
    options: CardOptions,
    ledger: FileOutcomes,
    least_error_m: float = 0.0,
) -> None:
    events_s, times_s = events_of(logs), reel.times_s + offset_s
    snapped_s = snap(times_s, events_s, 1.5 * reel.precision_s)
    is_crowded = len(events_s) > 1 and np.median(np.diff(events_s)) < 2 * reel.precision_s
    nearest_first = np.argsort(abs(snapped_s - times_s), kind="stable")
    unclaimed, on_events, placed = set(events_s.tolist()), 0, 0
    for index in nearest_first:
        photo, has_event = photos[index], snapped_s[index] in unclaimed
        unclaimed.discard(snapped_s[index])
        time_s = float((snapped_s if has_event else times_s)[index])
        if found := look_up(logs, time_s):
            log, fix = found
            is_exact = reel.precision_s == FRACTIONS_S or (has_event and not is_crowded)
            timing_error_m = 0 if is_exact else UNTIMED_ERROR_M
            fix = replace(fix, error_m=max(fix.error_m, timing_error_m, least_error_m))
            _add(photo, fix, time_s, options, ledger, log.track.focal_at(time_s))
            ledger.note(log.entry, reason=None)
            on_events, placed = on_events + has_event, placed + 1
        else:
            ledger.note(photo.entry, reason=Message("It has no GPS position, and no log covers the time it was taken."))
    if placed:
        ledger.assumptions.append(
            Message(
                "{placed} photos were placed by the flight log, {on_events} of them at camera events, "
                "with {offset_s} s added to the camera's clock.",
                placed=placed,
                on_events=on_events,
                offset_s=round(offset_s, 1),
            )
        )


def _add(
    photo: Photo,
    fix: Fix,
    taken_s: float | None,
    options: CardOptions,
    ledger: FileOutcomes,
    focal: float | None = None,
) -> None:
    camera = camera_for(photo.camera, options, focal)
    ledger.note(photo.entry, reason=None, fix=fix, camera=camera, taken_s=taken_s)
    ledger.frames.append(Frame(photo.entry.key, photo.entry.name, None, taken_s, camera, fix))


def _reel(photos: Sequence[Photo], options: CardOptions) -> PictureRun:
    times_s: Array = np.array([photo.taken_s for photo in photos], float)
    is_whole = bool((times_s % 1 == 0).all())
    if is_whole:  # the best guess is the middle of the second, or an even spread where several share it
        times_s = times_s + [(i + 0.5) / count for count in Counter(times_s.tolist()).values() for i in range(count)]
    camera = camera_for(photos[0].camera, options)
    return PictureRun(
        times_s,
        WHOLE_SECONDS_S if is_whole else FRACTIONS_S,
        camera.focal,
        lambda index, long_side_px: decode_photo(photos[index].entry, long_side_px),
    )


def _share_logged(times_s: Array, logs: Sequence[Log]) -> float:
    return float(np.mean([any(log.covers(time_s) for log in logs) for time_s in times_s]))


def _bursts(photos: list[Photo]) -> Iterator[list[Photo]]:
    times_s = np.array([photo.taken_s for photo in photos], float)
    numbers = np.cumsum(np.diff(times_s, prepend=times_s[0]) > BURST_GAP_S)
    for _, burst in groupby(zip(numbers, photos), lambda pair: pair[0]):
        yield [photo for _, photo in burst]


def _without_edited_copies(photos: Sequence[Photo], ledger: FileOutcomes) -> Iterator[Photo]:
    """A resized or re-saved photo keeps its time and place, so only those that share both are compared as pixels."""
    alike: dict[object, list[Photo]] = defaultdict(list)
    for photo in photos:
        place = photo.fix and (round(photo.fix.lon, 6), round(photo.fix.lat, 6))
        # Untagged photos often share a second. A copy of one is looked for only under the same name.
        alike[photo.taken_s, place or photo.entry.stem].append(photo)
    for group in alike.values():
        if len(group) == 1:
            yield group[0]
            continue
        seen: list[tuple[Photo, Array]] = []
        for photo in sorted(group, key=lambda photo: (-photo.camera.width_px, -photo.entry.size)):
            with ledger.reading(photo.entry):
                small = np.asarray(Image.fromarray(decode_photo(photo.entry, 128)).resize((24, 24)), float)
                small -= small.mean((0, 1))
                twins = (p for p, other in seen[-COPIES_COMPARED:] if (small - other).std() < 0.2 * small.std())
                if original := next(twins, None):
                    ledger.note_copy(photo.entry, original.entry.name)
                else:
                    seen.append((photo, small))
                    yield photo
