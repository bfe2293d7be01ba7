"""Draw a GRPO run's reward curve: python benchmarks/curve.py OUT/curve.jsonl docs/reward-curve.svg"""

import json
import sys
from pathlib import Path
from statistics import fmean

import matplotlib.pyplot as plt

WINDOW = 15


def main(curve: Path, picture: Path) -> None:
    rows = map(json.loads, curve.read_text(encoding="utf-8").splitlines())
    steps = [row for row in rows if row["stage"] == "grpo"]
    plt.rcParams |= {"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
    figure, axes = plt.subplots(figsize=(7, 3), layout="constrained")
    for name in ("reward", "format", "match"):
        values = [step[name] for step in steps]
        means = [fmean(values[end - WINDOW : end]) for end in range(WINDOW, len(values) + 1)]
        [line] = axes.plot(range(WINDOW, len(values) + 1), means, label=name)
        axes.plot(range(1, len(values) + 1), values, color=line.get_color(), alpha=0.25, linewidth=0.8)
        print(f"{name}: {means[0]:.3f} in the first {WINDOW} steps, {means[-1]:.3f} in the last")
    axes.set(xlabel=f"GRPO step. Bold lines are means of the last {WINDOW}.", ylim=(0, 1.45))
    axes.legend(frameon=False, ncols=3, loc="lower right")
    figure.savefig(picture, metadata={"Date": None})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
