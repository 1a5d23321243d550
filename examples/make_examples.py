"""Write the example tables: `python examples/make_examples.py [FOLDER]`.

simulated_yield.xlsx      300 simulated runs of an imaginary reaction. No value was measured.
simulated_yield_new.xlsx  Six more settings without a yield, for `gpstudio predict`.
simulated_coating.xlsx    24 simulated recipes of an imaginary coating, for `gpstudio suggest`.
wine.csv                  178 wines of three cultivars, as bundled with scikit-learn. The data are
                          by M. Forina et al., from the UCI Machine Learning Repository.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine

from gpstudio.report.workbook import write_frames
from gpstudio.tables import write_csv

CATALYST_GAIN = {"A": 0.0, "B": 6.0, "C": -4.0}
NOISE_SD = 1.5


def settings(rows, random):
    return pd.DataFrame(
        {
            "run": np.arange(1, rows + 1),
            "temperature": random.uniform(60, 160, rows).round(1),
            "time": random.uniform(10, 120, rows).round(),
            "pressure": random.uniform(1, 10, rows).round(2),
            "stirring": random.integers(20, 81, rows) * 10,
            "catalyst": random.choice(list(CATALYST_GAIN), rows),
        }
    )


def true_yield(runs):
    """Pressure raises the best temperature, time saturates, and stirring does nothing."""
    best_temperature = 100 + 3 * runs["pressure"]
    activity = np.exp(-(((runs["temperature"] - best_temperature) / 40) ** 2))
    conversion = 1 - np.exp(-runs["time"] / 35)
    return 20 + 60 * activity * conversion + runs["catalyst"].map(CATALYST_GAIN)


def coatings(rows, random):
    """Three shares add up to 100. More resin is harder and dearer, and needs a hotter cure."""
    resin, pigment = random.integers(35, 66, rows), random.integers(5, 26, rows)
    cure, hardener = random.integers(16, 37, rows) * 5, random.choice(["amine", "amide"], rows)
    cured = np.exp(-(((cure - 40 - 1.8 * resin) / 55) ** 2))
    hardness = 20 + resin * cured - 0.08 * (pigment - 16) ** 2 + 5 * (hardener == "amide")
    cost = 0.11 * resin + 0.07 * pigment + 0.4 * (hardener == "amide")
    return pd.DataFrame(
        {
            "run": np.arange(1, rows + 1),
            "resin": resin,
            "pigment": pigment,
            "solvent": 100 - resin - pigment,
            "cure": cure,
            "hardener": hardener,
            "hardness": (hardness + random.normal(0, NOISE_SD, rows)).round(1),
            "cost": (cost + random.normal(0, 0.05, rows)).round(2),
        }
    )


def main(folder):
    random = np.random.default_rng(0)
    runs = settings(300, random)
    runs["yield"] = (true_yield(runs) + random.normal(0, NOISE_SD, len(runs))).round(2)
    write_frames(folder / "simulated_yield.xlsx", {"Simulated runs": runs})

    new = settings(6, random)
    new["run"] += len(runs)
    new.loc[5, "temperature"] = 185.0  # hotter than any run, so its prediction is flagged
    write_frames(folder / "simulated_yield_new.xlsx", {"New settings": new})

    write_frames(folder / "simulated_coating.xlsx", {"Simulated recipes": coatings(24, random)})

    wine = load_wine(as_frame=True)
    write_csv(wine.data.assign(cultivar=wine.target_names[wine.target]), folder / "wine.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
