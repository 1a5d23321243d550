"""Write the tables of related data: `python examples/make_related_examples.py [FOLDER]`.

simulated_alloys.csv  60 heat treatments of an imaginary alloy. All have a hardness, and 20 a yield
                      strength.
simulated_drag.csv    The drag of an imaginary wing: 80 quick simulations and 16 experiments.

No value was measured.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from gpstudio.tables import write_csv


def alloys(random, rows=60, tested=20):
    """Both properties follow the precipitates, and share each specimen's own luck."""
    frame = pd.DataFrame(
        {
            "temperature": random.uniform(120, 220, rows).round(),
            "hours": random.uniform(1, 24, rows).round(1),
            "copper": random.uniform(1, 5, rows).round(2),
        }
    )
    ageing = np.log(frame["hours"] / 8) + (frame["temperature"] - 170) / 22
    hardening = np.sqrt(frame["copper"]) * np.exp(-(ageing**2) / 2) + random.normal(0, 0.08, rows)
    frame["hardness"] = (70 + 40 * hardening + random.normal(0, 1, rows)).round(1)
    strength = 150 + 130 * hardening + 4 * frame["copper"] + random.normal(0, 3, rows)
    frame["yield_strength"] = strength.round().where(random.permutation(rows) < tested)
    return frame


def drag(random, simulated=80, measured=16):
    """The simulation has the shape of the drag, but too little of it, and misses a trend."""
    rows = simulated + measured
    angle, mach = random.uniform(0, 12, rows).round(1), random.uniform(0.3, 0.85, rows).round(2)
    shape = 0.25 * angle**2 + 25 / (1 + np.exp(-25 * (mach - 0.75 + angle / 50)))
    real = np.arange(rows) >= simulated
    values = np.where(real, 20 + shape + 6 * mach + random.normal(0, 0.3, rows), 14 + 0.8 * shape)
    source = np.where(real, "experiment", "simulation")
    return pd.DataFrame({"angle": angle, "mach": mach, "source": source, "drag": values.round(2)})


def main(folder):
    write_csv(alloys(np.random.default_rng(0)), folder / "simulated_alloys.csv")
    write_csv(drag(np.random.default_rng(0)), folder / "simulated_drag.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
