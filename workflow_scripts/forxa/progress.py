"""Progress logged as complete lines, which stay readable in a log file and interleaved with other jobs."""

import logging
import time

log = logging.getLogger("forxa")
LOG_INTERVAL_SECONDS = 30


class Progress:
    def __init__(self, label: str, total: int | None, completed_count: int = 0) -> None:
        self.label, self.total = label, total
        self.completed_count = self.initial_count = completed_count
        self.start_time = self.last_log_time = time.monotonic()

    def advance(self, amount: int = 1) -> None:
        self.completed_count += amount
        if time.monotonic() - self.last_log_time >= LOG_INTERVAL_SECONDS:
            self.show()

    def show(self, note: str = "") -> None:
        from tqdm import tqdm  # slow to import, and most commands show no progress

        self.last_log_time = time.monotonic()
        line = f"{self.label}: {self.completed_count:,}"
        if self.total and self.completed_count > self.initial_count:
            seconds_per_unit = (self.last_log_time - self.start_time) / (self.completed_count - self.initial_count)
            remaining_time = tqdm.format_interval(seconds_per_unit * max(self.total - self.completed_count, 0))
            line += f" of {self.total:,} ({self.completed_count / self.total:.0%}), {remaining_time} left"
        log.info("%s", f"{line}; {note}" if note else line)
