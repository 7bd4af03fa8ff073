"""The conformance suite: what every method, bundled or not, must get right.

    @pytest.mark.parametrize("check", dtr.testing.CHECKS)
    def test_conformance(check):
        check(MyMethod())

A check raises AssertionError with what went wrong.
"""

from collections.abc import Callable
from inspect import getmembers, isfunction

from dtr.interfaces.method import Method
from dtr.plugging.registry import resolve
from dtr.testing import awkward_data, cohorts, honesty, invariance

CHECKS: list[Callable[[Method], None]] = [
    function
    for module in (honesty, invariance, awkward_data, cohorts)
    for name, function in getmembers(module, isfunction)
    if name.startswith("check_")
]


def check_method(method: Method | str) -> None:
    """Run every check, and report all failures together."""
    configured, failures = resolve("method", method), []
    for check in CHECKS:
        try:
            check(configured)
        except Exception as error:
            failures.append(f"{check.__name__}: {type(error).__name__}: {error}")
    if failures:
        raise AssertionError("\n".join(failures))
