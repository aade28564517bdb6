"""Stylises each row of a CSV file into DIR/<name>/. Run it again to carry on.

Columns: lightfield, style or keyframe, name (optional), and any flag of epilf stylize. Paths are
relative to the file. The flags below --scheduler fill the cells that are empty.

    epilf batch jobs.csv --output=DIR
    epilf batch jobs.csv --output=/shared/out --scheduler=tcp://head:8786
"""

import sys
from typing import Any

from absl import flags

import epilf
from epilf.commands import shared_flags
from epilf.commands.script import Script, print_table, report
from epilf.errors import EpilfError

script = Script(__doc__, "JOBS.csv")
script.flag(flags.DEFINE_string, "output", "a folder for the results", required=True)
script.flag(flags.DEFINE_integer, "workers", "processes on this machine", 1)
script.flag(flags.DEFINE_string, "scheduler", "the address of a Dask scheduler to run on")
shared_flags.add_painting_flags(script)
shared_flags.add_network_flags(script)
shared_flags.add_reading_flags(script)
shared_flags.add_json_flag(script)


@script.main
def main(jobs: str, *, json: bool, **options: Any) -> None:
    rows = epilf.batch(jobs, **options)
    if json:
        report({"jobs": rows}, json)
    else:
        print_table({row["name"]: {k: v for k, v in row.items() if k != "name"} for row in rows})
    if failed := sum(row["state"] == "failed" for row in rows):
        raise EpilfError(f"{failed} of {len(rows)} jobs failed; run the batch again to retry them")


if __name__ == "__main__":
    script.run(sys.argv[1:])
