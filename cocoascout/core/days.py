"""Days of the calendar. Both countries keep UTC all year."""

from datetime import UTC, date, datetime


def day_of(when: float | str) -> date:
    """From Unix time, or from an ISO date."""
    return date.fromisoformat(when) if isinstance(when, str) else datetime.fromtimestamp(when, UTC).date()
