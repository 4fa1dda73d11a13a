"""How a crawl stands, as one code. `status` and the explorer put it into words."""

from typing import Literal

from crawler.progress import Activity, Ending
from crawler.report import Report

Phase = Literal["starting", Activity, Ending, "incomplete", "broken_off"]


def phase_of(report: Report) -> Phase:
    progress = report.progress
    if report.running:
        return progress.activity if progress and not progress.ended else "starting"
    if not (progress and progress.ended):
        return "broken_off"
    return "incomplete" if progress.unreached and progress.ended == "finished" else progress.ended
