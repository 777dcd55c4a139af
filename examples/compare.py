"""Time the solver beside cvxpy's solvers, on a matrix of your own.

This one has the distances between the wines of Forina and others, in scikit-learn.
"""

import subprocess
import sys

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

wines = load_wine().data
np.save("costs.npy", cdist(wines, wines, "seuclidean"))  # Candidates x targets; CSV works too.

# The same as typing `sparse-select compare ...`.
command = "compare --costs costs.npy --budget 5 --time-limit 5 --output methods.csv"
subprocess.run([sys.executable, "-m", "sparse_select", *command.split()], check=True)
