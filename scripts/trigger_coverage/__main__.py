"""Prints how many cases of the quick set, the full set and a corpus meet each real bug's condition.

python -m scripts.trigger_coverage [CORPUS]
"""

import argparse
from collections import Counter
from pathlib import Path

from harness import api, bundled

from .counting import count, table
from .nodes import Trigger


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.trigger_coverage", description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="other cases to count, such as CTS's vectors")
    options = parser.parse_args()
    quick, full = (set(bundled.SPECS.glob(bundled.SETS[name])) for name in (bundled.QUICK, bundled.FULL))
    try:
        corpus = {"Corpus": count(api.load(options.corpus))} if options.corpus else {}
        met = {spec: count(api.load(spec)) for spec in sorted(full)}  # one spec's cases in memory at a time
    except api.InputError as error:
        parser.error(str(error))
    suites = {
        name: sum((met[spec] for spec in specs), Counter[Trigger]())
        for name, specs in (("Quick set", quick), ("Full set", full))
    }
    print(table(suites | corpus), end="")


if __name__ == "__main__":
    main()
