"""`jobs.sqlite`: the queue of long work, shared by the server and its worker, and kept across restarts."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message

FILE = "jobs.sqlite"
VERSION = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL UNIQUE, task TEXT NOT NULL, arguments TEXT NOT NULL,
    language TEXT NOT NULL, state TEXT NOT NULL, message TEXT, share REAL, ends_s REAL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
ACTIVE = "state IN ('queued', 'running', 'stopping')"
FORGET = f"DELETE FROM jobs WHERE subject = ? AND NOT {ACTIVE}"


class Task(StrEnum):
    DEMO = "demo"
    CHECK = "check"
    """The flight check, and then the survey, unless that would be the first and the check has advice."""
    SURVEY = "survey"
    LEARN = "learn"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    STOPPING = "stopping"
    CANCELLED = "cancelled"
    FAILED = "failed"
    DONE = "done"


@dataclass(frozen=True)
class Job:
    id: int
    subject: str
    """What it works on. Only a subject's latest job is kept."""
    task: Task
    arguments: Sequence[str]
    language: str
    state: State
    message: Message | None
    """The step in hand, or why it failed."""
    share: float | None
    ends_s: float | None
    """Both are of the whole survey or of the step, as `Pace` gives them."""

    @property
    def is_active(self) -> bool:
        return self.state in (State.QUEUED, State.RUNNING, State.STOPPING)


@dataclass(frozen=True)
class Queue:
    home: Path

    def add(self, subject: str, task: Task, language: str, arguments: Sequence[str] = ()) -> None:
        """Nothing is added while the subject has a job in hand, so a double click starts one."""
        with self._opened() as db:
            db.execute(FORGET, (subject,))
            db.execute(
                "INSERT OR IGNORE INTO jobs (subject, task, arguments, language, state) VALUES (?, ?, ?, ?, 'queued')",
                (subject, task, json.dumps(arguments), language),
            )

    def of(self, subject: str) -> Job | None:
        return next(iter(self._select("subject = ?", subject)), None)

    def latest(self) -> dict[str, Job]:
        return {job.subject: job for job in self._select("1")}

    def forget(self, subject: str) -> None:
        """Unless it is in hand."""
        with self._opened() as db:
            db.execute(FORGET, (subject,))

    def next(self) -> Job | None:
        """The oldest job in hand. After a restart, that is the one that was running."""
        return next(iter(self._select(ACTIVE)), None)

    def start(self, job_id: int) -> bool:
        return self._update(job_id, "state = 'running' WHERE state IN ('queued', 'running')")

    def report(self, job_id: int, step: Message, share: float | None, left_s: float | None) -> bool:
        """False once the job has been asked to stop."""
        ends_s = None if left_s is None else time.time() + left_s
        change = "message = ?, share = ?, ends_s = ? WHERE state = 'running'"
        return self._update(job_id, change, json.dumps(step.to_json()), share, ends_s)

    def end(self, job_id: int, state: State, why: Message | None = None) -> None:
        self._update(job_id, f"state = ?, message = ? WHERE {ACTIVE}", state, why and json.dumps(why.to_json()))

    def cancel(self, job_id: int) -> None:
        change = "state = CASE state WHEN 'queued' THEN 'cancelled' ELSE 'stopping' END"
        self._update(job_id, f"{change} WHERE {ACTIVE}")

    def _update(self, job_id: int, change: str, *values: object) -> bool:
        with self._opened() as db:
            return db.execute(f"UPDATE jobs SET {change} AND id = ?", (*values, job_id)).rowcount == 1

    def _select(self, condition: str, *values: object) -> list[Job]:
        with self._opened() as db:
            return [_job(*row) for row in db.execute(f"SELECT * FROM jobs WHERE {condition} ORDER BY id", values)]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.home / FILE, timeout=30)) as db:
            version = db.execute("PRAGMA user_version").fetchone()[0]
            if version > VERSION:
                raise UserError("{file} was written by a newer cocoascout. Update this one.", file=self.home / FILE)
            if version == 0:
                db.executescript(SCHEMA)
            with db:
                yield db


def _job(
    number: int, subject: str, task: str, arguments: str, language: str, state: str, said: str | None, *step: Any
) -> Job:
    message = Message.from_json(json.loads(said)) if said else None
    return Job(number, subject, Task(task), json.loads(arguments), language, State(state), message, *step)
