"""The crawl: how it stands, and the owner's forms that steer it."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from aiohttp import web

from api.explorer.forms import Form, owners_form, texts
from api.explorer.rendering import render
from api.explorer.screen import TABLE_ROWS, Listing, ProblemError, Screen, redirect
from api.live.service import Service
from crawler.common.errors import YongyaiError
from crawler.entities import table
from crawler.journal import Began, Journal
from crawler.seeds.lists import Seeds, read_list

SCOPES = "seeds", "thai", "all"

_NAMED = 10


class Choices(msgspec.Struct):
    """The crawl's settings that the form has."""

    scope: str | None
    max_pages: int
    contact: str | None


async def crawl(
    screen: Screen, typed: Mapping[str, str] = {}, problem: ProblemError | None = None
) -> web.Response:
    """It always shows the newest graph, and works without one."""
    screen.given.pop("graph", None)
    screen.kept.pop("graph", None)
    stats = discovered = None
    with suppress(YongyaiError):
        stats = await screen.choose_graph()
        discovered = await screen.listing("discover")
    standing, start = await screen.site.watch.standing(), screen.start("fates")
    fates = standing.seeds[start : start + TABLE_ROWS]
    fields = {}
    if screen.proof:
        choices = await asyncio.to_thread(_choices, screen.site.service)
        fields = {**msgspec.structs.asdict(choices), "seeds": screen.given.get("seeds", ""), **typed}
    return render(
        screen,
        "crawl",
        problem.status if problem else 200,
        standing=standing,
        stats=stats,
        fates=Listing("fates", "status", {"section": "seeds"}, start, TABLE_ROWS, fates, len(standing.seeds)),
        discovered=discovered,
        fields=fields,
        scopes=SCOPES,
        problem=problem,
    )


async def steer(screen: Screen) -> web.Response:
    form = await owners_form(screen)
    typed = await asyncio.to_thread(_typed, form)
    if typed.get("action") == "pause":
        screen.site.service.pause()
        has_seeds = typed.get("seeds") or typed.get("upload")
        return await crawl(screen, typed) if has_seeds else redirect(screen.link("/crawl"))
    try:
        remarks = await _go_on(screen, typed)
    except ProblemError as problem:
        return await crawl(screen, typed, problem)
    except (YongyaiError, OSError) as error:
        return await crawl(screen, typed, ProblemError("cannot_crawl", detail=str(error)))
    return redirect(screen.link("/crawl", differs=1 if remarks else None))


def _typed(form: Form) -> dict[str, str]:
    """A file becomes text too, so that a form with a fault can come back with it."""
    typed = texts(form) | {"add": "\n".join(url for url in form.getall("add", []) if isinstance(url, str))}
    if isinstance(file := form.get("file"), web.FileField):
        with file.file:
            typed |= {"upload": b64encode(file.file.read()).decode(), "upload_name": Path(file.filename).name}
    return typed


async def _go_on(screen: Screen, typed: Mapping[str, str]) -> list[str]:
    """Nothing changes unless all of the form is sound. Return remarks on the table of entities."""
    service, standing, action = screen.site.service, await screen.site.watch.standing(), typed.get("action")
    service.check_may_crawl()
    if standing.is_elsewhere:
        raise ProblemError("runs_elsewhere", 409)
    choices, seeds = _chosen(typed), await asyncio.to_thread(_seeds, typed)
    if not seeds.rows and (action == "add" or not service.has_repository):
        raise ProblemError("no_seeds")
    if standing.phase == "budget" and action != "refresh":
        spent = await asyncio.to_thread(_choices, service)
        if 0 < choices.max_pages <= spent.max_pages:
            raise ProblemError("budget_spent")
    if seeds.rejected and not typed.get("skip_rejected"):
        lines = [f"{each.line}: {each.text[:100]}" for each in seeds.rejected[:_NAMED]]
        more = [f"… ({len(seeds.rejected):,})"] if seeds.rejected[_NAMED:] else []
        raise ProblemError("rejected_lines", subject="\n".join(lines + more))
    if private := service.private_among(seeds.urls):
        raise ProblemError("private_seed", subject="\n".join(private[:_NAMED]))
    remarks = await asyncio.to_thread(_list_entities, service.workspace, seeds) if seeds.rows else []
    service.change_settings(**msgspec.structs.asdict(choices))
    service.add_seeds(seeds.urls)
    if action == "refresh":
        service.refresh()
    else:
        service.resume()
    return remarks


def _choices(service: Service) -> Choices:
    """The budget is that of the last run, unless this service was given one."""
    plan, max_pages = service.plan, service.plan.crawl.max_pages
    with suppress(YongyaiError, OSError):
        runs = [event for event in Journal(service.workspace).events if isinstance(event, Began)]
        if (
            runs
            and "max_pages" not in plan.given
            and isinstance(last := runs[-1].settings.get("max_pages"), int)
        ):
            max_pages = last
    return Choices(plan.crawl.scope, max_pages, plan.crawl.contact or "")


def _chosen(typed: Mapping[str, str]) -> Choices:
    budget, contact = (
        typed.get("max_pages", "").replace(",", "").strip(),
        " ".join(typed.get("contact", "").split()),
    )
    if not (budget.isdecimal() and len(budget) <= 12):
        raise ProblemError("bad_budget", subject=typed.get("max_pages", ""))
    if not (contact.isascii() and contact.isprintable()):  # It goes into a header.
        raise ProblemError("bad_contact", subject=contact)
    if typed.get("scope") not in SCOPES:
        raise ProblemError("error_bad_request")
    return Choices(typed["scope"], int(budget), contact or None)


def _seeds(typed: Mapping[str, str]) -> Seeds:
    """Those that were pasted, ticked and uploaded."""
    lists = [
        ("seeds.txt", text.encode(errors="replace"))
        for text in (typed.get("seeds", ""), typed["add"])
        if text.strip()
    ]
    if "upload" in typed:
        try:
            lists.append((typed.get("upload_name", ""), b64decode(typed["upload"])))
        except ValueError:
            raise ProblemError("form_cut") from None
    seeds = Seeds([], [])
    for name, data in lists:
        try:
            found = read_list(data, name)
        except YongyaiError as error:
            raise ProblemError("unreadable_seeds", detail=str(error)) from None
        seeds.rows.extend(found.rows)
        seeds.rejected.extend(found.rejected)
    return seeds


def _list_entities(workspace: Path, seeds: Seeds) -> list[str]:
    journal = Journal(workspace)
    return table.add_seeds(workspace, seeds.rows, journal.seeds, journal.forgotten)
