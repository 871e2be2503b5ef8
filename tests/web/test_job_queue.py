import multiprocessing
import time

import pytest
from filelock import FileLock

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.web import worker
from cocoascout.web.job_queue import Queue, State, Task
from cocoascout.web.library import SurveySettings
from cocoascout.web.time_left import SURVEY_STEPS, TimeLeft


@pytest.fixture
def queue(library):
    library.home.mkdir(exist_ok=True)
    return Queue(library.home)


def until(condition):
    deadline = time.monotonic() + 300
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def test_jobs_are_taken_in_order_and_a_double_click_adds_one(queue):
    for subject in "aab":
        queue.add(subject, Task.SURVEY, "fr")
    first = queue.next()
    assert queue.start(first.id)
    assert queue.next().subject == "a"
    queue.end(first.id, State.DONE)
    queue.add("a", Task.CHECK, "fr")
    assert queue.next().subject == "b"


def test_progress_gives_the_time_left_until_the_job_is_cancelled(queue, client):
    queue.add("a", Task.SURVEY, "en")
    job = queue.next()
    queue.start(job.id)
    assert queue.report(job.id, Message("Writing the map"), 0.25, 610)
    shown = client.get("/jobs/a").json
    assert (shown["step"], shown["share"], shown["left"]) == ("Writing the map", 0.25, "About 10 min left")
    client.post("/jobs/a/cancel")
    assert not queue.report(job.id, Message("Writing the map"), 0.5, 1)
    assert not queue.start(job.id)


def test_the_time_left_is_the_whole_surveys_and_its_share_never_falls():
    pace = TimeLeft()
    pace.update(Message("Reading the card"), 0, 4, now_s=0)
    assert pace.update(Message("Reading the card"), 1, 4, now_s=2) == (0.25, 6)
    for step, (start, end) in SURVEY_STEPS.items():
        for done in range(3):
            share = start + done / 2 * (end - start)
            expected = (share, 100 * (1 - share) if share else None)
            assert pace.update(step, done, 2, now_s=10 + 100 * share) == pytest.approx(expected)
    pace.update(Message("Scoring the canopy"), 0, 10, now_s=110)
    assert pace.update(Message("Scoring the canopy"), 1, 10, now_s=113) == pytest.approx((1, 27))


def test_the_steps_that_are_weighed_are_those_of_a_survey(farm):
    steps = farm.steps[farm.steps.index(Message("Reading pictures")) :]
    assert len(steps) >= 6
    assert steps == [step for step in SURVEY_STEPS if step in steps]


def test_a_newer_queue_is_refused(queue):
    with queue._opened() as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(UserError, match="newer"):
        queue.next()


def test_a_worker_waits_for_an_earlier_one_and_can_be_cancelled_while_it_reports_nothing(queue, monkeypatch):
    monkeypatch.setattr(worker, "GRACE_S", 0.1)
    queue.add("a", Task.SURVEY, "en")
    with FileLock(queue.home / ".worker.lock"), worker.working(queue):
        until(multiprocessing.active_children)
        queue.cancel(queue.of("a").id)
        until(lambda: not queue.next())
        assert queue.of("a").state == State.CANCELLED
        assert not multiprocessing.active_children()


def test_a_killed_worker_is_replaced_a_few_times_and_the_next_job_still_runs(queue, library, tmp_path):
    unplugged = library.surveys.add(SurveySettings("B", flight=str(tmp_path / "card")))
    queue.add("a", Task.SURVEY, "en")
    queue.add(unplugged.id, Task.SURVEY, "en")
    killed = []
    with worker.working(queue):
        with FileLock(queue.home / ".worker.lock"):
            for _attempt in range(worker.ATTEMPTS):
                killed.extend(until(lambda: set(multiprocessing.active_children()) - set(killed)))
                killed[-1].kill()
        until(lambda: not queue.next())
    assert "stopped abruptly" in str(queue.of("a").message)
    assert queue.of(unplugged.id).state == State.FAILED
    assert "plug the card in" in str(queue.of(unplugged.id).message)
