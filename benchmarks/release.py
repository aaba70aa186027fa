"""`validate` beside an earlier release, through the commands. `python -m benchmarks.release FOLDER [FILE]...`

FOLDER is a checkout of that release, whose libraries must be installed too. Each history is six years of H1.
"""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import ROOT, watched
from benchmarks.verdicts import YEARS, momentum
from benchmarks.walk_forward import write_bars
from bot.data import demo

RULES = {"noise": demo.noise, "an edge that trades on most bars": momentum(0.2)}


def validate(checkout: Path, file: Path, strategy: str) -> tuple[str, float]:
    with TemporaryDirectory() as folder, chdir(folder):
        found, cost = watched("validate", "--data", file, "--strategy", strategy, checkout=checkout)
    return f"{cost.seconds:.1f} s: {found['verdict']}, {found['net_profit']:+,.0f}", cost.seconds


def main(release: Path, files: dict[str, Path]) -> None:
    print("| Market | Learner | Now | The release | Times as fast |\n|---|---|---|---|---|")
    for name, file in files.items():
        for strategy in "evd", "genetic":
            (now, seconds), (then, earlier) = (validate(each, file, strategy) for each in (ROOT, release))
            print(f"| {name} | `{strategy}` | {now} | {then} | {earlier / seconds:.1f} |", flush=True)


if __name__ == "__main__":
    release, *given = (Path(word).resolve() for word in sys.argv[1:])
    with TemporaryDirectory() as scratch:
        planted = {
            name: write_bars(demo.plant(rule, 1, YEARS * demo.BARS_A_YEAR).bars, Path(scratch, f"EURUSD-{place}.csv"))
            for place, (name, rule) in enumerate(RULES.items())
        }
        main(release, {file.name: file for file in given} or planted)
