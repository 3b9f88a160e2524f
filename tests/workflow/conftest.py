import os

import pytest
from workflow.runs import results_of

from nucalib.io.files import locked


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """The whole smoke study on one core, run once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "smoke"
    with locked(folder / "test.lock"):
        done = folder / "results/smoke/report.html"
        return done.parent if done.exists() else results_of(folder)
