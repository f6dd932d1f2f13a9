"""Accuracy and fusion weights as noise grows. Each level is encoded once, then fused for each target."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uaf.checkpoint.config import Inputs
from uaf.evaluate.cases import Case, by_inputs, encode, judge
from uaf.predict.model import Model
from uaf.signal.noise import Noise

LEVELS_DB = (10, 0, -10)
MOST_ROWS = 1_000
Curves = dict[str, list[dict[str, Any]]]


def against_noise(model: Model, cases: Sequence[Case]) -> dict[Inputs, Curves]:
    """For each kind of input, a curve for each place that the noise can go."""
    rows = list(dict.fromkeys(case.row for case in cases))
    if len(rows) > MOST_ROWS:
        rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS]]
        cases = encode(model, rows)
    spec, targets = model.config.network, model.encoder.noise_targets()
    curves: dict[Inputs, Curves] = defaultdict(lambda: defaultdict(list))
    for snr_db in (None, *LEVELS_DB):
        noises = [Noise(snr_db, on) for on in spec.main_inputs] if snr_db is not None else []
        noisy = encode(model, rows, *noises) if noises else cases
        for target, streams in targets.items():
            if target == "audio" and len(streams) == 1:
                continue
            mixed = [
                replace(clean, evidence=clean.evidence.taking(streams, spoiled.evidence))
                for clean, spoiled in zip(cases, noisy, strict=True)
            ]
            for inputs, outcomes in by_inputs(list(judge(model, mixed))).items():
                present = [name for kind, names in spec.inputs.items() if kind in inputs for name in names]
                if not set(streams) & set(present):
                    continue
                point = {
                    "snr_db": snr_db,
                    "accuracy": float(np.mean([o.result.guess == o.row.label for o in outcomes])),
                }
                shares = [
                    sum(each.result.weights[name] for name in streams)
                    for each in outcomes
                    if each.result.weights
                ]
                curves[inputs][target].append(
                    point | ({"weight": float(np.mean(shares or [0]))} if streams != present else {})
                )
    return curves
