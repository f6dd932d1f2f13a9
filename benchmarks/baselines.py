"""A plain SVM on the folds that training uses: `python -m benchmarks.baselines`."""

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

TASKS = {"pig-context": "pigs", "pig-valence": "pigs", "cat-context": "cats"}


def describe(row: Row, duration: bool) -> Floats:
    """Each of 64 log-mel bands' mean, deviation and mean change. Unlike UAF, it sees the absolute level."""
    assert row.audio is not None
    samples = Recording(row.audio).read(row.rate)
    power = librosa.feature.melspectrogram(y=samples, sr=row.rate, n_fft=512, hop_length=160, n_mels=64)
    bands = np.log(power + 1e-10)
    change = np.abs(np.diff(bands)).mean(axis=1)
    return np.concatenate([bands.mean(axis=1), bands.std(axis=1), change, [np.log(len(samples))] * duration])


if __name__ == "__main__":
    for name, data in TASKS.items():
        recipe = read_recipe(name)
        rows = split(rows_of(data, recipe.label_column))[0]
        features = np.stack([describe(row, data == "pigs") for row in rows])
        labels, truth = np.unique([row.label for row in rows], return_inverse=True)
        guess = np.zeros_like(truth)
        for held in held_out_folds(rows, recipe.calibration):
            svm = make_pipeline(StandardScaler(), SVC(C=10, class_weight="balanced"))
            guess[held] = svm.fit(np.delete(features, held, 0), np.delete(truth, held)).predict(
                features[held]
            )
        scored = np.isin(labels[truth], list(scorable_labels(rows)))
        Results("baselines")[name] = {
            key: round(value, 4)
            for key, value in choice_scores(truth[scored], guess[scored], len(labels)).items()
        }
