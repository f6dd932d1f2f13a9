"""Pig valence with each lab left out in turn: `python -m benchmarks.labs`. It updates the model's card."""

from pathlib import Path
from statistics import mean

from benchmarks.common import CACHE, RUNS, Results, rows_of, scores
from uaf.checkpoint.config import Score
from uaf.checkpoint.locate import CONFIG, locate
from uaf.checkpoint.store import record_scores, write_checkpoint
from uaf.evaluate.cases import score_rows
from uaf.predict.model import load
from uaf.train.recipe import read_recipe
from uaf.train.trainer import Trainer

# Four full detectors would take half an hour of one core, so these train briefly.
RECIPE = read_recipe("pig-valence").changed(
    {"detector": {"fit": {"epochs": 6}, "cuts": {"scenes_per_row": 2}}}
)


def without(lab: str) -> Path:
    """The folder of the model that has not heard this lab. It is trained once, and kept."""
    folder = RUNS / "labs" / lab
    if not (folder / CONFIG).exists():
        recipe = RECIPE.changed({"calibration": {"folds": 0}, "gate": False})
        trainer = Trainer(recipe, [row for row in rows_of("pigs", "valence") if row.site != lab], CACHE)
        write_checkpoint(trainer.fit(range(len(trainer.rows)), 0, "Model", []), folder)
    return folder


if __name__ == "__main__":
    rows, found = rows_of("pigs", "valence"), []
    for lab in sorted({row.site for row in rows}):
        model = load(without(lab))
        outcomes = score_rows(model, [row for row in rows if row.site == lab])["audio"]
        entry, heard = scores(model, outcomes), [each for each in outcomes if each.result.guess]
        Results("labs")[lab] = {
            "heard": round(len(heard) / len(outcomes), 4),
            "balanced accuracy of those": scores(model, heard)["balanced_accuracy"],
        }
        found.append(
            Score(
                metric="balanced accuracy",
                value=entry["balanced_accuracy"],
                split=f"lab {lab} left out",
                count=entry["cases"],
            )
        )
    Results("labs")["pig-valence"] = {each.split: each.value for each in found} | {
        "mean": round(mean(each.value for each in found), 4)
    }
    record_scores(locate("pig-valence"), found)
