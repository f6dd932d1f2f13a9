"""A plain SVM on training's folds and on the test split: `python -m benchmarks.baselines [MODEL]...`."""

import sys

import librosa
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.common import Results, rows_of, split
from uaf.data.rows import Row
from uaf.evaluate.metrics import choice_scores
from uaf.signal import Floats
from uaf.signal.decode import Recording
from uaf.train.folds import held_out_folds, scorable_labels
from uaf.train.recipe import read_recipe

TASKS = {"pig-context": "pigs", "pig-valence": "pigs", "cat-context": "cats", "garden-birds": "birds"}


def describe(row: Row, duration: bool) -> Floats:
    """Each of 64 log-mel bands' mean, deviation and mean change. Unlike UAF, it sees the absolute level."""
    assert row.audio is not None
    samples = Recording(row.audio).read(row.rate)
    power = librosa.feature.melspectrogram(y=samples, sr=row.rate, n_fft=512, hop_length=160, n_mels=64)
    bands = np.log(power + 1e-10)
    change = np.abs(np.diff(bands)).mean(axis=1)
    return np.concatenate([bands.mean(axis=1), bands.std(axis=1), change, [np.log(len(samples))] * duration])


def measure(name: str, data: str) -> dict[str, object]:
    recipe = read_recipe(name)
    rows, test = split([row for row in rows_of(data, recipe.label_column) if row.audio])
    features = np.stack([describe(row, data == "pigs") for row in rows + test])
    labels, truth = np.unique([row.label for row in rows + test], return_inverse=True)
    trained, guess = np.arange(len(rows)), np.zeros_like(truth)
    tested = np.arange(len(rows), len(truth))
    for held in (*held_out_folds(rows, recipe.calibration), tested.tolist()):
        svm = make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced"))
        kept = np.setdiff1d(trained, held)
        guess[held] = svm.fit(features[kept], truth[kept]).predict(features[held])
    scorable = trained[np.isin(labels[truth[trained]], list(scorable_labels(rows)))]
    return {
        part: {
            key: round(value, 4) for key, value in choice_scores(truth[at], guess[at], len(labels)).items()
        }
        for part, at in (("cross-validation", scorable), ("test", tested))
    }


if __name__ == "__main__":
    for task in sys.argv[1:] or TASKS:
        Results("baselines")[task] = measure(task, TASKS[task])
