"""Stylises each row of a CSV file into DIR/<name>/. Run it again to carry on.

Columns: lightfield, style or keyframe, name (optional), and any flag of epilf stylize. Paths are
relative to the file. The flags below --scheduler fill the cells that are empty.

    epilf batch jobs.csv --output=DIR
    epilf batch jobs.csv --output=/shared/out --scheduler=tcp://head:8786
"""

import sys

from epilf.batches.run import Row, batch
from epilf.commands.printing import print_table
from epilf.commands.script import Script


def show(summary: dict[str, list[Row]]) -> None:
    """Prints a line for each job."""
    rows = {
        str(row["name"]): {k: v for k, v in row.items() if k != "name"} for row in summary["jobs"]
    }
    print_table(rows)


def failure(rows: list[Row]) -> str | None:
    """Returns the message to exit with if any job failed, and else None."""
    failed = sum(row["state"] == "failed" for row in rows)
    return (
        f"{failed} of {len(rows)} jobs failed; run the batch again to retry them"
        if failed
        else None
    )


script = Script(__doc__, batch, {"JOBS.csv": "jobs"}, show, lambda rows, _: {"jobs": rows}, failure)

if __name__ == "__main__":
    script.run(sys.argv[1:])
