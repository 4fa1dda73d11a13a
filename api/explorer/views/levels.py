"""The levels between which views let a visitor choose."""

from api.explorer.screen import Screen

SITE_LEVELS = ("entity", "host", "domain")
LEVELS = ("page", *SITE_LEVELS)


async def main_level(screen: Screen) -> str:
    """Entities if the study has given any a name, and else hosts."""
    listed = await screen.listing("top", panel="-", level="entity", within="seeds")
    return "entity" if any(row.tags or "." not in row.name for row in listed.rows) else "host"


async def chosen_level(screen: Screen, levels: tuple[str, ...] = SITE_LEVELS) -> str:
    return screen.choice("level", levels, await main_level(screen))
