import pytest

from benchmark.config import recipes
from tests.fakes.cubes import write_cubes
from tests.integration.project import write_project


@pytest.fixture(scope="session")
def cubes(tmp_path_factory):
    return write_cubes(tmp_path_factory.mktemp("cubes"))


@pytest.fixture
def has_volumes(recipe):
    return "volumes" in recipes.read(recipes.find(recipe)).get("needs", ())


@pytest.fixture
def usable(has_volumes, request):
    """Data that the test's recipe can run on."""
    return request.getfixturevalue("cubes" if has_volumes else "cases")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_project(tmp_path)
