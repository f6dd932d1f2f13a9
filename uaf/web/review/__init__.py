"""The local page on which a survey is checked by ear."""

from uaf.web.review.server import review

__all__ = ["review"]
