"""Pick the texts that best represent a collection, with at least one from each group.

The texts are the descriptions of scikit-learn's estimators, and the groups are its larger modules.
"""

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import all_estimators

import sparse_select as ss

texts = pd.DataFrame(
    {
        "name": name,
        "module": estimator.__module__.split(".")[1],
        "text": estimator.__doc__.partition("Parameters")[0],
    }
    for name, estimator in all_estimators()
)
texts = texts.groupby("module").filter(lambda group: len(group) >= 8)

words = TfidfVectorizer(stop_words="english").fit_transform(texts.text)  # It stays sparse.
chosen = ss.select(ss.Points(words, metric="cosine"), k=15, groups=texts.module, group_min=1)

picks = texts.iloc[chosen.indices].assign(represents=chosen.loads.astype(int))
print(picks[["module", "name", "represents"]].to_string(index=False))
print(f"No other 15 that meet the quotas are more than {chosen.gap:.1%} better.")
