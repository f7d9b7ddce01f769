"""Rows kept on disk as they finish, in one SQLite file that any language can read.

A *series* is the rows of one estimator in one cell under one fingerprint. An edit gives a new fingerprint and
so a new series, and the old one stays as it is. Rows are only ever added, a batch to a transaction, so a
crash, a full disk or a second run in the same folder cannot damage what is there.
"""

import json
import sqlite3
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import repeat
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from simlab.errors import InputError
from simlab.study.rows import NUMBERS, Parcel

FILE = "results.sqlite"
FORMAT = 1
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS series (
    id INTEGER PRIMARY KEY, fingerprint TEXT UNIQUE NOT NULL, seed TEXT, cell TEXT, estimator TEXT);
CREATE TABLE IF NOT EXISTS estimates (
    series INTEGER, replication INTEGER, position INTEGER, parameter TEXT,
    estimate REAL, se REAL, lower REAL, upper REAL, p_value REAL, truth REAL,
    PRIMARY KEY (series, replication, position)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS failures (
    series INTEGER, replication INTEGER, reason TEXT, PRIMARY KEY (series, replication)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, manifest TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
ROWS_AT_ONCE = 20_000  # read in pieces, since a row takes ten times the memory as Python objects


class Store:
    """The file of a results folder. Every method is one transaction."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.path = Path(folder) / FILE
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path, timeout=600, isolation_level="IMMEDIATE")
        try:
            self._check_or_create()
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def series(self, described: Sequence[tuple[str, str, str, str]]) -> list[int]:
        """The id for each (fingerprint, seed, cell, estimator), new where the fingerprint is."""
        with self._explained(), self._connection as database:
            database.executemany("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?)", described)
            query = "SELECT id FROM series WHERE fingerprint = ?"
            return [database.execute(query, each[:1]).fetchone()[0] for each in described]

    def add(self, parcels: Sequence[tuple[int, Parcel]]) -> None:
        """Keep each parcel under its series. A row that another run has stored meanwhile is the same row."""
        with self._explained(), self._connection as database:
            for series, parcel in parcels:
                replication = parcel.replication
                # A row's place among those of its replication, which are next to each other.
                position = np.arange(len(replication)) - np.searchsorted(replication, replication)
                columns = (
                    replication.tolist(),
                    position.tolist(),
                    parcel.parameter,
                    *parcel.numbers.T.tolist(),
                )
                rows = zip(repeat(series), *columns)
                database.executemany("INSERT OR IGNORE INTO estimates VALUES (?,?,?,?,?,?,?,?,?,?)", rows)
                failures = [(series, *failure) for failure in parcel.failures]
                database.executemany("INSERT OR IGNORE INTO failures VALUES (?,?,?)", failures)

    def read(self, series: int, replications: range, cell: int, estimator: int) -> list[Parcel]:
        """The stored part of some replications, as parcels of the given cell and estimator."""
        chosen = "WHERE series = ? AND replication >= ? AND replication < ? ORDER BY replication"
        bounds = series, replications.start, replications.stop
        parcels = []
        with self._explained():
            failures = self._connection.execute(f"SELECT replication, reason FROM failures {chosen}", bounds)
            if failed := failures.fetchall():
                parcels.append(
                    Parcel(cell, estimator, np.empty(0, int), [], np.empty((0, len(NUMBERS))), failed)
                )
            cursor = self._connection.execute(f"SELECT * FROM estimates {chosen}, position", bounds)
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                _, replication, _, parameter, *numbers = zip(*rows, strict=True)
                names = list(map(sys.intern, parameter))
                parcels.append(
                    Parcel(cell, estimator, np.array(replication), names, np.array(numbers, float).T, [])
                )
        return parcels

    def record(self, manifest: Mapping[str, Any], run: int | None = None) -> int:
        """Write the manifest of a new run, or bring that of `run` up to date."""
        with self._explained(), self._connection as database:
            cursor = database.execute(
                "REPLACE INTO runs VALUES (?, ?)", (run, json.dumps(manifest, default=str))
            )
            return cursor.lastrowid or 0

    def manifest(self, run: int | None) -> dict[str, Any]:
        """The manifest of a run, by default the latest."""
        query = "SELECT id, manifest FROM runs WHERE ? IS NULL OR id = ? ORDER BY id DESC LIMIT 1"
        with self._explained():
            found = self._connection.execute(query, (run, run)).fetchone()
        if found is None:
            raise InputError(f"{self.path} holds no run" + ("." if run is None else f" number {run}."))
        return json.loads(found[1]) | {"run": found[0]}

    def _check_or_create(self) -> None:
        # One query, since another run may create the tables between two.
        query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
        with self._explained():
            version, tables = self._connection.execute(query).fetchone()
            if version == tables == 0:
                self._connection.executescript(SCHEMA)
            elif version == 0:
                raise InputError(f"{self.path} is another program's database. Choose another folder.")
            elif version != FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, and this simlab reads {FORMAT}. Upgrade simlab."
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Cannot keep results in {self.path}: {error}. Rows stored so far are safe. "
                "Put that right and the same command resumes, or choose another folder."
            ) from error


def read_run(folder: str | PathLike[str], run: int | None) -> tuple[dict[str, Any], list[Parcel]]:
    """The manifest and rows of a stored run."""
    if not (Path(folder) / FILE).is_file():
        raise InputError(f"There is no {FILE} in {folder}. Give the folder that a study was stored in.")
    with closing(Store(folder)) as store:
        manifest = store.manifest(run)
        parcels = [
            parcel
            for cell, (ids, reps) in enumerate(zip(manifest["series"], manifest["replications"], strict=True))
            for estimator, series in enumerate(ids)
            for parcel in store.read(series, range(reps), cell, estimator)
        ]
    return manifest, parcels
