"""Find the days that best represent a year, and prove that no others are better.

The data is NOAA's hourly temperatures for Seattle in 2010, from the package vega-datasets.
"""

from vega_datasets import local_data

import sparse_select as ss

hours = local_data.seattle_temps()
days = hours.pivot_table("temp", hours.date.dt.date, hours.date.dt.hour).dropna()
points = ss.Points(days)  # A day is a point with 24 coordinates.

print("More days represent the year better, with falling returns:")
for chosen in ss.select_path(points, [2, 4, 8, 16]):
    print(f"{chosen.indices.size:3} days leave a mean distance of {chosen.cost / len(days):.2f}")

typical = ss.select(points, k=8, exact=True)
for day, count in zip(typical.names, typical.loads, strict=True):
    print(f"{day} stands for {count:.0f} days")
print(f"These are {typical.status}: cost {typical.cost:.2f}, bound {typical.lower_bound:.2f}.")
