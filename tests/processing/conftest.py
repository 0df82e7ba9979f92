import pytest

from tests.support.knowledge import client_of


@pytest.fixture
def client(cli):
    cli.processes = True
    with client_of(cli) as client:
        yield client
