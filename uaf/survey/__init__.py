"""From a season's recordings to a report, and to calls that a person has checked."""

from uaf.predict.batch import Options
from uaf.survey.clock import Clock
from uaf.survey.export import export_review
from uaf.survey.review import Review
from uaf.survey.run import survey

__all__ = ["Clock", "Options", "Review", "export_review", "survey"]
