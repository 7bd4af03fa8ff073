"""Draw docs/comparison.png, the forest plot of the example trial's default comparison.

python examples/make_picture.py
"""

from pathlib import Path

import dtr

if __name__ == "__main__":
    examples = Path(__file__).parent
    comparison = dtr.compare(dtr.read_study(examples / "study.toml"))
    dtr.plot.comparison(comparison).savefig(examples.parent / "docs" / "comparison.png")
