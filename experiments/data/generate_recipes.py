"""Writes the recipes' generated data: `python experiments/data/generate_recipes.py`."""

from pathlib import Path

import numpy as np
import pandas as pd


def churn(rows: int = 800) -> pd.DataFrame:
    """New customers on monthly contracts who call for support are the likeliest to leave."""
    random = np.random.default_rng(0)
    contract = random.choice(["monthly", "one year", "two years"], rows, p=[0.5, 0.3, 0.2])
    payment = random.choice(["card", "debit", "invoice"], rows)
    months, calls = random.integers(1, 73, rows), random.poisson(1.2, rows)
    charge = random.uniform(20, 110, rows)
    risk = 2 * (contract == "monthly") + 0.6 * (payment == "invoice") + 0.7 * calls
    risk += charge / 60 - months / 20 - 3 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "customer": [f"C{number:04}" for number in range(rows)],
            "contract": contract,
            "payment": payment,
            "months": months,
            "calls": calls,
            "charge": np.where(random.random(rows) < 0.03, np.nan, charge),
            "outcome": np.where(risk > 0, "left", "stayed"),
        }
    )


def houses(rows: int = 400) -> pd.DataFrame:
    """Effects multiply, with 10% of noise. Sales within a family go for half the price."""
    random = np.random.default_rng(0)
    district = random.integers(0, 12, rows)
    ground = random.lognormal(4.3, 0.3, rows).round()
    upper = (ground * random.choice([0, 0.5, 0.9], rows)).round()
    built, sold = random.integers(1930, 2015, rows), random.integers(2015, 2025, rows)
    sale = random.choice(["market", "family"], rows, p=[0.95, 0.05])
    price = 7000 * (ground + upper) ** 0.8 * np.exp(-0.004 * (sold - built))
    price *= random.lognormal(0, 0.25, 12)[district] * random.lognormal(0, 0.1, rows)
    return pd.DataFrame(
        {
            "district": np.array(list("ABCDEFGHIJKL"))[district],
            "ground_m2": ground.astype(int),
            "upper_m2": upper.astype(int),
            "built": built,
            "sold": sold,
            "sale": sale,
            "price": (price * np.where(sale == "family", 0.5, 1)).round(-2).astype(int),
        }
    )


def visits(patients: int = 200) -> pd.DataFrame:
    """Three visits of each patient, at one of five hospitals whose assays read differently."""
    random = np.random.default_rng(0)
    patient = np.repeat(np.arange(patients), 3)
    hospital, rows = patient % 5, len(patient)
    age = random.integers(35, 90, patients)[patient]
    severity = random.normal(size=patients)[patient] + random.normal(0, 0.5, rows)
    risk = 1.8 * severity + (age - 60) / 20 - 1.2 + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "patient": [f"P{number:03}" for number in patient],
            "hospital": np.array(["Central", "East", "North", "South", "West"])[hospital],
            "age": age,
            "sex": random.choice(["female", "male"], patients)[patient],
            "marker": 5 + severity + random.normal(0, 0.3, 5)[hospital],
            "readmitted": np.where(risk > 0, "yes", "no"),
        }
    )


def demand(days: int = 500) -> pd.DataFrame:
    """A trend, a year, a weekend and promotions, with noise of standard deviation 10."""
    random = np.random.default_rng(0)
    date = pd.date_range("2023-01-01", periods=days)
    promotion = random.random(days) < 0.1
    units = 200 + 0.1 * np.arange(days) + 30 * np.sin(2 * np.pi * date.day_of_year / 365.25)
    units += 40 * (date.day_of_week >= 5) + 50 * promotion + random.normal(0, 10, days)
    return pd.DataFrame(
        {"date": date, "promotion": promotion.astype(int), "units": np.round(units).astype(int)}
    )


if __name__ == "__main__":
    for make in (churn, houses, visits, demand):
        path = Path(__file__).with_name(f"{make.__name__}.csv")
        make().to_csv(path, index=False, float_format="%.2f", lineterminator="\n")
