"""Times each job beside its baseline, on LF or on a procedural scene of 9x9 views of 512x512.

Without --only, it times a small copy too.
E is one plain evaluation of the style loss and its gradient, P one plain prediction of EPINET, and
decode the reading of the views on one thread.

    epilf bench [LF]
    epilf bench --quick --json
"""

import sys

from epilf.bench.run import Results, bench
from epilf.commands.printing import print_table, report
from epilf.commands.script import Script


def show(results: Results) -> None:
    """Prints the benchmark's table, its baselines and its scores."""
    print_table(results["rows"])
    plain = {name: value for name, value in results.items() if not isinstance(value, dict)}
    report(
        plain | {f"{n}_seconds": s for n, s in results["baselines"].items()} | results["quality"]
    )
    if "small" in results:
        print()
        show(results["small"])


script = Script(__doc__, bench, {"[LF]": "lightfield"}, show)

if __name__ == "__main__":
    script.run(sys.argv[1:])
