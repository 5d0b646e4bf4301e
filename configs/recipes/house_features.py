import pandas as pd


def add(houses: pd.DataFrame) -> pd.DataFrame:
    return houses.assign(
        area=houses["ground_m2"] + houses["upper_m2"],
        age=houses["sold"] - houses["built"],
    )
