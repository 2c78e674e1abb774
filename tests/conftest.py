import os
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import settings

# The tests' networks are tiny, so nearly all their time would go into optimising code that then hardly runs.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
if version("jaxlib").startswith("0.10."):  # Later releases lack this flag, and abort on it.
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
# Workers and subprocesses share what has been compiled, and do not spin while they wait for each other's cores.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(Path(__file__).parents[1] / ".pytest_cache/compiled"))
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """The folder of publishers' real files beside the checkout. Tests that ask for it skip without it."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs publishers' files in ../shared/data")
    return folder
