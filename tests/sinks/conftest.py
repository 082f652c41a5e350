import pytest


@pytest.fixture(params=[(), ("redis",)], ids=["sqlite", "redis"])
def store(request, new_site):
    return new_site(*request.param).store
