"""The default method: stacked outcome models, and the simplest rule that validates well."""

from dtr.extend import Parts, hookimpl
from dtr_auto.method import Auto

__all__ = ["Auto"]


@hookimpl
def dtr_methods() -> Parts:
    return [Auto]
