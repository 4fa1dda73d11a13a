"""Failures that a user can act on. Each message names the cause and the next step."""


class YongyaiError(Exception):
    """The work could not be done. Anything else that is raised, `OSError` aside, is a bug."""

    code = "failed"


class UsageError(YongyaiError):
    """A command, setting or request is malformed."""

    code = "bad_request"


class NotFoundError(YongyaiError):
    """What was asked for does not exist."""

    code = "not_found"


class NoEntitiesError(NotFoundError):
    """A snapshot has no entity level."""


class FormatError(YongyaiError):
    """A stored file is damaged, or newer than this release."""

    code = "bad_format"
