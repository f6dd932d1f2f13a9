"""A location and a date reach the location stream."""

import datetime

import numpy as np
import pytest

import uaf
from tests.helpers import bleat, quick, write_wav
from uaf.checkpoint.config import Config
from uaf.checkpoint.store import Checkpoint
from uaf.frontends.frontend import Frontend
from uaf.predict.model import Model
from uaf.predict.sweep import NoiseSweep
from uaf.signal.place import ANY_WEEK, place_row

MAY = datetime.date(2024, 5, 9)


@pytest.fixture(scope="module")
def located():
    recipe = quick("compact")
    place = {"streams": {"location": {"features": {"kind": "location", "size": 3}}}}
    config = Config(labels=("a", "b"), sound=recipe.sound, network=recipe.changed({"network": place}).network)
    return Model(Checkpoint.untrained(config, seed=0), "located", "cpu")


def test_weeks_are_four_to_a_month():
    year = [datetime.date(2024, 1, 1) + datetime.timedelta(days) for days in range(366)]
    weeks = [place_row((0, 0), date)[2] for date in year]
    assert weeks == sorted(weeks) and set(weeks) == set(range(1, 49))
    assert all((week - 1) // 4 + 1 == date.month for week, date in zip(weeks, year, strict=True))
    assert place_row((1, 2)).tolist() == [1, 2, ANY_WEEK]


def test_every_way_in_takes_the_place_and_the_date(located, tmp_path, monkeypatch):
    sound, given, run = (
        write_wav(tmp_path / "a.wav", bleat("hungry", np.random.default_rng(0)), 16_000),
        [],
        Frontend.__call__,
    )

    def watch(frontend, inputs):
        given.extend(inputs.tolist() if inputs.shape[1] == 3 else [])
        return run(frontend, inputs)

    monkeypatch.setattr(Frontend, "__call__", watch)
    place = {"location": (50, 10), "date": MAY}
    sweep = NoiseSweep(located, sound, stretch=(None, None), **place)
    results = [located.predict(sound, **place), *located.predict_many([sound], **place), sweep.clean.result]
    assert given == [[50, 10, 18]] * 3
    undated = located.predict(sound, location=(50, 10))
    assert all(result.to_dict() == undated.to_dict() for result in results)
    assert all(result.weights["location"] > 0 for _, result in sweep.sweep())


def test_a_date_that_cannot_be_used_is_refused(located, pig_model, pig_file):
    with pytest.raises(uaf.InputError, match="no date"):
        pig_model.predict(pig_file, date=MAY)
    with pytest.raises(uaf.InputError, match="no date"):
        NoiseSweep(pig_model, pig_file, date=MAY)
    with pytest.raises(uaf.InputError, match=r"datetime\.date"):
        located.predict(pig_file, location=(1, 2), date="2024-05-09")
