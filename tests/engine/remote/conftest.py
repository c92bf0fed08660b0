"""Real engines on loopback. `engine` turns a polars frame into that engine's frame, in several partitions."""

import shutil
import sys
from contextlib import contextmanager
from itertools import count

import polars as pl
import pytest


@contextmanager
def _polars(_):
    yield pl.scan_parquet


@contextmanager
def _duckdb(_):
    with pytest.importorskip("duckdb").connect() as connection:
        yield lambda path: connection.read_parquet(str(path))


@contextmanager
def _dask(folder):
    pytest.importorskip("narwhals_dask")
    frames, distributed = pytest.importorskip("dask.dataframe"), pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(folder),
    )
    with cluster, distributed.Client(cluster):
        yield lambda path: frames.read_parquet(path).repartition(npartitions=3)


@contextmanager
def _spark(folder):
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(folder),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield lambda path: session.read.parquet(str(path)).repartition(3)


@pytest.fixture(scope="module", params=[_polars, _duckdb, _dask, _spark], ids=lambda start: start.__name__[1:])
def engine(request, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("engine"), count()
    with request.param(folder) as read:

        def load(rows):
            rows.write_parquet(path := folder / f"{next(numbers)}.parquet")
            return read(path)

        yield load
