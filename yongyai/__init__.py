"""From a list of Thai URLs to a web graph that anyone can query. Start with `yongyai.Workspace("data")`."""

from typing import TYPE_CHECKING

from yongyai.python.shadowing import refuse_shadowing

refuse_shadowing()

from crawler.common.errors import FormatError, NotFoundError, UsageError, YongyaiError  # noqa: E402

__all__ = ["FormatError", "NotFoundError", "UsageError", "Workspace", "YongyaiError"]

if TYPE_CHECKING:
    from yongyai.python.workspace import Workspace
else:

    def __getattr__(name: str) -> object:
        # On demand, because the command line imports this package too and must start quickly.
        if name == "Workspace":
            from yongyai.python.workspace import Workspace

            return Workspace
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
