"""Optimize a SQL query against SQLite. There is one problem and one score, and no data set.

python -m examples.sql_query REFLECTION_MODEL
"""

import sqlite3
import sys
from contextlib import closing

import evofleet

SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (customer INTEGER, cents INTEGER, status TEXT);
"""
DATA = """
INSERT INTO customers VALUES (1, 'north'), (2, 'south'), (3, 'east'), (4, 'west');
INSERT INTO orders VALUES (1, 500, 'paid'), (1, 250, 'paid'), (2, 900, 'refunded'),
    (2, 100, 'paid'), (3, 300, 'paid');
"""
WANTED = {("north", 750), ("south", 100), ("east", 300), ("west", 0)}
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)


def gives_the_report(query):
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SCHEMA + DATA)
        database.set_authorizer(lambda action, *_: 0 if action in READING else sqlite3.SQLITE_DENY)
        try:
            rows = set(database.execute(query))
        except sqlite3.Error as error:
            return 0, {"error": str(error)}
    info = {"rows that are wrong": list(rows - WANTED), "number missing": len(WANTED - rows)}
    return len(rows & WANTED) / len(rows | WANTED), info


if __name__ == "__main__":
    result = evofleet.optimize(
        "SELECT name, SUM(cents) FROM customers JOIN orders ON id = customer GROUP BY id",
        evaluator="examples.sql_query:gives_the_report",
        objective="A query for every customer's name and the cents that they have paid and kept.",
        background=f"The database is SQLite:{SCHEMA}",
        reflection_model=sys.argv[1],
        target=1,
        max_evals=40,
        concurrency=4,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
