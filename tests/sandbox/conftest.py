import pytest

from headrace.sandbox.cluster import Sandbox
from tests.support.cluster import SPARE


@pytest.fixture
def unused(worker_id):
    """A stopped sandbox, whose ID no other worker picks."""
    first = 50 + int(worker_id.removeprefix("gw").replace("master", "0"))
    sandbox = next(one for id in ([int(SPARE)] if SPARE else [first, first + 16]) if not (one := Sandbox(id)).running)
    yield sandbox
    sandbox.down()
