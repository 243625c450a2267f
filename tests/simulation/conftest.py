"""A test here may be a coroutine that takes `sim`. It is played on virtual time, under the audit."""

import inspect

import pytest

from tests.simulation.simulation import Simulation


@pytest.fixture
def sim():
    return Simulation()


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    arguments["sim"].run(test(**arguments))
    return True
