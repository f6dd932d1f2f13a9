"""Pig valence with each lab left out in turn: `python -m benchmarks.labs`. It updates the model's card."""

from statistics import mean

from benchmarks.common import Results, fit, rows_of, scores
from uaf.checkpoint.config import Score
from uaf.checkpoint.locate import locate, read_config
from uaf.checkpoint.store import write_config
from uaf.evaluate.cases import score_rows
from uaf.train.recipe import read_recipe

if __name__ == "__main__":
    rows, found = rows_of("pigs", "valence"), []
    for lab in sorted({row.site for row in rows}):
        model, _ = fit(read_recipe("pig-valence"), [row for row in rows if row.site != lab])
        entry = scores(model, score_rows(model, [row for row in rows if row.site == lab])["audio"])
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
    source = locate("pig-valence")
    config = read_config(source)
    kept = [each for each in config.scores if not each.split.startswith("lab ")]
    write_config(config.model_copy(update={"scores": (*kept, *found)}), source.folder)
