import json
from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

from fairwright.cli import run

from helpers import DATA

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """The cores that this process may use, which in a container are fewer than the machine's."""
    from joblib import cpu_count

    return min(cpu_count(), 8)


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Any exception but a clean exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        return Ran(stopped.value.code, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def real_data():
    if not (DATA / "tables").is_dir():
        pytest.skip("needs the real data: ../shared/data, or a folder named by FAIRWRIGHT_DATA")
    return DATA


@pytest.fixture(scope="session")
def adult_path(real_data):
    return real_data / "tables" / "adult.csv.gz"


@pytest.fixture(scope="session")
def adult(adult_path):
    return pl.read_csv(adult_path)


@pytest.fixture(scope="session")
def people():
    """Invented people of three groups, which differ in age, pay and zone."""
    rng, size = np.random.default_rng(5), 30_000
    member = rng.choice(3, size, p=[0.5, 0.3, 0.2])
    pay = np.round(rng.lognormal(3 - 0.15 * member, 0.4), 2)
    north = rng.random(size) < 0.7 - 0.2 * member
    return pl.DataFrame(
        {
            "id": [f"p{number}" for number in range(size)],
            "group": np.array(["a", "b", "c"])[member],
            "age": np.clip(rng.normal(44 - 4 * member, 12), 18, 80).astype(int),
            "pay": pay,
            "zone": np.where(north, "north", rng.choice(["south", "east"], size)),
            "noise": rng.random(size),
            "hired": (pay + rng.normal(0, 4, size) > 20).astype(int),
        }
    )
