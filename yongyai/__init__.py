"""From a list of Thai URLs to a web graph that anyone can query. Start with `yongyai.Workspace("data")`."""

from typing import TYPE_CHECKING

from yongyai.python.shadowing import refuse_shadowing

refuse_shadowing()

from crawler.common.errors import FormatError, NotFoundError, UsageError, YongyaiError  # noqa: E402

__all__ = ["FormatError", "NotFoundError", "UsageError", "Workspace", "YongyaiError", "readable"]


def readable(url: str) -> str:
    """A URL from an answer, with its Thai letters in place of their escapes. Queries take either form."""
    from crawler.common.urls import readable_node

    return readable_node(url)


if TYPE_CHECKING:
    from yongyai.python.workspace import Workspace
else:

    def __getattr__(name: str) -> object:
        # On demand, because the command line imports this package too and must start quickly.
        if name == "Workspace":
            from yongyai.python.workspace import Workspace

            return Workspace
        if name == "__version__":
            from importlib.metadata import version

            return version(__name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
