"""The shop's SQLite database: `database.py migrate` or `database.py seed`."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("shop.db")

MIGRATIONS = [
    "CREATE TABLE products (name TEXT PRIMARY KEY, cents INTEGER NOT NULL)",
    "CREATE TABLE tax_rates (country TEXT PRIMARY KEY, percent INTEGER NOT NULL)",
]
ROWS: dict[str, list[tuple[str, int]]] = {
    "products": [("Compass", 1900), ("Globe", 4500), ("Road map", 700)],
    "tax_rates": [("DE", 19), ("FR", 20), ("NL", 21)],
}


def query(sql: str) -> list[Any]:
    with closing(sqlite3.connect(PATH)) as db:
        return db.execute(sql).fetchall()


def migrate() -> None:
    [(applied,)] = query("PRAGMA user_version")
    for version, statement in enumerate(MIGRATIONS[applied:], applied + 1):
        query(statement)
        query(f"PRAGMA user_version = {version}")
        print(f"INFO applied migration {version}")
    print(f"INFO schema is at version {len(MIGRATIONS)}")


def seed() -> None:
    with closing(sqlite3.connect(PATH)) as db, db:
        for table, rows in ROWS.items():
            db.execute(f"DELETE FROM {table}")
            db.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows)
            print(f"INFO wrote {len(rows)} rows to {table}")


if __name__ == "__main__":
    {"migrate": migrate, "seed": seed}[sys.argv[1]]()
