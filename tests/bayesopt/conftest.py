import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def runs():
    """Strength peaks at temp 140 and time 3 with catalyst B, and cost rises with temp."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "temp": rng.uniform(60, 180, 30).round(1),
            "time": rng.uniform(1, 5, 30).round(2),
            "catalyst": np.resize(["A", "B", "C"], 30),
        }
    )
    peak = 60 - 0.004 * (frame["temp"] - 140) ** 2 - 2 * (frame["time"] - 3) ** 2
    strength = peak + 5 * (frame["catalyst"] == "B") + rng.normal(0, 0.3, 30)
    return frame.assign(strength=strength.round(2))


@pytest.fixture
def recipes():
    """Three shares of 100, and a temperature."""
    rng = np.random.default_rng(1)
    shares = 100 * rng.dirichlet([3, 3, 3], 20)
    frame = pd.DataFrame(shares, columns=["resin", "sand", "water"]).round(1)
    frame["temp"] = rng.uniform(20, 80, 20).round(1)
    return frame.assign(strength=-((frame["resin"] - 45) ** 2) / 50 + frame["temp"] / 20)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
