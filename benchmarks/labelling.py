"""`as3 pick` and `as3 predict`: python -m benchmarks.labelling --data DATA --work WORK.

Each figure is the mean of 30 draws. Features are encoded once, and kept in the user's cache.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from sparse_select_apps.as3.learners import chosen_learners, prior_weights
from sparse_select_apps.as3.picking import joined_features, representatives
from sparse_select_apps.as3.prediction import classify
from sparse_select_apps.as3.prototypes import Support, rows_of
from sparse_select_apps.common.features import encode_files
from sparse_select_apps.common.images import class_folders

from .fewshot_data import convert
from .scoreboard import markdown

DRAWS, PICKS, MOST_IMAGES = 30, 20, 30
REGULARISATIONS = (1, 10, 100, 1000)


class Model:
    def __init__(self, folder, learners):
        classes = [images[:MOST_IMAGES] for images in class_folders(folder).values()]
        images = [image for own in classes for image in own]
        self.labels = np.arange(len(classes)).repeat(list(map(len, classes)))
        self.tables = encode_files(learners, images, cache=True, verbose=True).tables
        self.priors = prior_weights(learners)

    def predicted(self, shots, asked, **options):
        """The labels of `asked`, and their confidences."""
        classes, labels = np.unique(self.labels[shots], return_inverse=True)
        support = Support.of(rows_of(self.tables, shots), labels)
        queries = rows_of(self.tables, asked)
        scores, confidences, _ = classify(support, queries, self.priors, **options)
        return classes[scores.argmax(1)], confidences

    def accuracy(self, shots, asked, **options):
        return np.mean(self.predicted(shots, asked, **options)[0] == self.labels[asked])


def predicting(task, count):
    rows = np.arange(task.labels.size)
    labels = task.labels
    peers = []
    runs = []
    sure = []
    right = []
    for random in map(np.random.default_rng, range(DRAWS)):
        shots = np.concatenate(
            [random.choice(rows[labels == c], count, False) for c in np.unique(labels)]
        )
        asked = np.setdiff1d(rows, shots)
        models = [
            (table.numpy(), LogisticRegression(C=c, max_iter=500))
            for table in task.tables
            for c in REGULARISATIONS
        ]
        peers.append(
            [m.fit(x[shots], labels[shots]).score(x[asked], labels[asked]) for x, m in models]
        )
        predicted, confidences = task.predicted(shots, asked)
        sure, right = [*sure, *confidences], [*right, *(predicted == labels[asked])]
        is_withheld = (
            random.permutation(labels.max() + 1)[labels] < 3
        )  # Three classes get no shots.
        known = task.predicted(shots[~is_withheld[shots]], asked, transductive=False)[1]
        runs.append(
            [
                np.mean(predicted == labels[asked]),
                task.accuracy(shots, asked, transductive=False),
                roc_auc_score(~is_withheld[asked], known),
            ]
        )
    ours, inductive, area = np.mean(runs, axis=0)
    bins = np.minimum(10 * np.array(sure), 9).astype(int)
    error = np.abs(np.bincount(bins, np.subtract(sure, right))).sum() / len(sure)
    percents = {
        "logistic regression": np.mean(peers, axis=0).max(),
        "`predict`": ours,
        "`--no-transductive`": inductive,
        "calibration error": error,
        "AUROC": area,
    }
    return {name: f"{100 * value:.1f}" for name, value in percents.items()}


def picking(task):
    runs = []
    for draw in range(DRAWS):
        random = np.random.default_rng(draw)
        pool = random.permutation(task.labels.size)[: task.labels.size * 3 // 4]
        features = joined_features(rows_of(task.tables, pool), task.priors)
        distances = KMeans(PICKS, n_init=10, random_state=draw).fit_transform(features.numpy())
        choices = (
            np.arange(PICKS),
            np.unique(distances.argmin(0)),
            representatives(features, PICKS).indices,
        )
        runs.append([task.accuracy(pool[own], np.delete(pool, own)) for own in choices])
    means = (f"{100 * value:.1f}" for value in np.mean(runs, axis=0))
    return dict(zip(["random", "k-means", "`pick`"], means, strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds fewshot/ and photos/")
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    convert(arguments.data / "fewshot", domains := arguments.work / "domains")
    folders = arguments.data / "photos" / "flowers", domains / "cifar10", domains / "fashion_mnist"
    learners = chosen_learners((), None, "all", None)
    tasks = {folder.name: Model(folder, learners) for folder in folders}
    print(
        *markdown([{"set": name} | picking(task) for name, task in tasks.items()]),
        "",
        sep="\n",
        flush=True,
    )
    lines = [
        {"set": name, "shots": count} | predicting(task, count)
        for name, task in tasks.items()
        for count in (1, 2, 5)
    ]
    print(*markdown(lines), sep="\n")
