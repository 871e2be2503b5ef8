"""Runs the queue's jobs one by one, each in a new process, so that pages stay quick and a crash ends only one job."""

import logging
import multiprocessing
import os
import shutil
import signal
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from pathlib import Path

from filelock import FileLock

from cocoascout.core.errors import UserError, explain
from cocoascout.core.i18n import Message, speaking
from cocoascout.web.job_queue import Job, Queue, State
from cocoascout.web.time_left import TimeLeft

POLL_S = 0.2
REPORT_EVERY_S = 0.4
GRACE_S = 3.0
"""A cancelled job that has not stopped by then is killed. Its finished work is kept either way."""
ATTEMPTS = 3
Ending = tuple[State, Message | None]
log = logging.getLogger(__name__)


@contextmanager
def working(queue: Queue) -> Iterator[None]:
    """Work through the queue inside the block. A job cut short by its end carries on the next time."""
    closing = threading.Event()
    thread = threading.Thread(target=_supervise, args=(queue, closing), name="jobs", daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        thread.join()


def _supervise(queue: Queue, closing: threading.Event) -> None:
    unrecorded: dict[int, Ending] = {}
    while not closing.wait(POLL_S):
        try:
            if job := queue.next():
                # On a full disk the ending cannot be written. It waits here, and the job is not run again.
                if job.id not in unrecorded and (ending := _see_through(queue, job, closing)):
                    unrecorded[job.id] = ending
                if job.id in unrecorded:
                    queue.end(job.id, *unrecorded[job.id])
                    del unrecorded[job.id]
        except (OSError, sqlite3.Error, UserError) as error:
            log.error("%s", explain(error) or error)
            closing.wait(5)


def _see_through(queue: Queue, job: Job, closing: threading.Event) -> Ending | None:
    """How the job ended, or None if the server is closing first."""
    for _attempt in range(ATTEMPTS):
        if not queue.start(job.id):
            return State.CANCELLED, None
        if (ending := _attempt_once(queue, job, closing)) or closing.is_set():
            return ending
    return State.FAILED, Message("The work stopped abruptly, perhaps for lack of memory. Close other programs.")


def _attempt_once(queue: Queue, job: Job, closing: threading.Event) -> Ending | None:
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe(duplex=False)
    process = spawn.Process(target=_work, args=(queue.home, job, theirs), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            stopping_s = 0.0
            while not ours.poll(POLL_S):
                # On Windows, a process that dies before it has taken its end of the pipe leaves that end open.
                if wait([process.sentinel], timeout=0) and not ours.poll():
                    return None
                now = queue.of(job.subject)
                stopping_s += POLL_S * (now is None or now.state != State.RUNNING)
                if closing.is_set() or stopping_s > GRACE_S:
                    return None
            ending: Ending = ours.recv()
            return ending
        except (EOFError, BrokenPipeError):
            return None
        finally:
            process.kill()
            process.join()


class _Cancelled(BaseException):
    """Not an `Exception`, so that no reader takes it for a bad file."""


class _Reporter:
    """A `Progress` that writes to the queue."""

    def __init__(self, queue: Queue, job: Job) -> None:
        self.queue, self.job, self.pace = queue, job, TimeLeft()
        self.reported_s = 0.0

    def __call__(self, step: Message, done: int, total: int) -> None:
        now_s, is_new = time.monotonic(), step != self.pace.step
        share, left_s = self.pace.update(step, done, total, now_s)
        if not is_new and now_s - self.reported_s < REPORT_EVERY_S:
            return
        self.reported_s = now_s
        if not self.queue.report(self.job.id, step, share, left_s):
            raise _Cancelled


def _work(home: Path, job: Job, server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both processes, and is the server's to handle
    threading.Thread(target=_end_with_server, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)
    ending: Ending = State.DONE, None
    try:
        # The lock keeps a killed server's worker and the next server's from ever working at once.
        with FileLock(home / ".worker.lock"), speaking(job.language):
            from cocoascout.web.job_tasks import perform

            _use_scratch(home / "scratch")
            perform(home, job, _Reporter(Queue(home), job))
    except _Cancelled:
        ending = State.CANCELLED, None
    except Exception as error:
        if (why := explain(error)) is None:
            log.exception("The %s job failed", job.task)
            why = Message("cocoascout met a fault of its own. Its window gives the details: please report them.")
        ending = State.FAILED, why
    server.send(ending)


def _use_scratch(folder: Path) -> None:
    """Videos unpacked from zips go here, where those of a killed worker can be found and cleared."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(exist_ok=True)
    tempfile.tempdir = str(folder)


def _end_with_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
