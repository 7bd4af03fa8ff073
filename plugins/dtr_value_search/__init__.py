"""Direct search for the regime with the largest estimated value."""

from dtr.extend import Parts, hookimpl
from dtr_value_search.method import ValueSearch
from dtr_value_search.parametrised import Parametrised

__all__ = ["Parametrised", "ValueSearch"]


@hookimpl
def dtr_methods() -> Parts:
    return [ValueSearch]
