"""Optimize the prompt of an agent that answers questions by querying SQLite, in several turns.

python -m examples.sql_agent TASK_MODEL REFLECTION_MODEL
"""

import sqlite3
import sys
from contextlib import closing

import evofleet
from examples.sql_query import READING

# The seed knows neither that `amount` is in cents, nor that status 2 is a refund.
ORDERS = [(f"shop{n % 12}", 100 * (7 * n % 23 + 1), 1 + (n >= 24)) for n in range(36)]


def run_sql(query: str) -> list:
    """Run one SELECT on the SQLite table orders(customer, amount, status), and return its rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE orders (customer TEXT, amount INTEGER, status INTEGER)")
        database.executemany("INSERT INTO orders VALUES (?, ?, ?)", ORDERS)
        database.set_authorizer(lambda action, *_: 0 if action in READING else sqlite3.SQLITE_DENY)
        return database.execute(query).fetchmany(50)


def row(customer):
    cents = sum(amount for name, amount, status in ORDERS if (name, status) == (customer, 1))
    return {"input": f"How many dollars has {customer} spent?", "answer": cents // 100}


ROWS = [row(f"shop{n}") for n in range(12)]

if __name__ == "__main__":
    result = evofleet.optimize(
        "Answer from the database. End with the number.",
        train=ROWS,
        tool_functions=["examples.sql_agent:run_sql"],
        metric="numeric",
        max_turns=6,
        task_model=sys.argv[1],
        reflection_model=sys.argv[2],
        target=1,
        max_evals=300,
        concurrency=8,
    )
    print(f"{result.seed.val.score:.2f} -> {result.best.val.score:.2f}", result.best.text, sep="\n")
