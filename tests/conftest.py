import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's own cache of baselines."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PRIOR_SEARCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
