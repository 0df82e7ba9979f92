import pytest

from tests.support.opensearch import OpenSearchServer


@pytest.fixture(scope="session")
def server():
    server = OpenSearchServer()
    try:
        yield server.start()
    finally:
        server.remove()
