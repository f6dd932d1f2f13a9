"""The paper's two stages: an Optuna search on the validation split, then a final fit on everything."""

import json
from collections.abc import Sequence
from pathlib import Path

import optuna

from uaf.cache import cache_key
from uaf.checkpoint.store import Checkpoint
from uaf.data import Dataset
from uaf.data.splits import validation_fold
from uaf.errors import InputError
from uaf.evaluate.cases import score_rows
from uaf.evaluate.destination import claim
from uaf.evaluate.metrics import Predictions, choice_scores
from uaf.nn.network import Network
from uaf.predict.model import Model
from uaf.progress import say
from uaf.signal.files import FileName
from uaf.train.recipe import Recipe, Settings
from uaf.train.run import Run, Setup

STUDY, TUNING = "study.sqlite", "tuning.json"
_FINISHED = (optuna.trial.TrialState.COMPLETE, optuna.trial.TrialState.PRUNED)


def final_epochs(searched_epochs: int, searched_rows: int, final_rows: int) -> int:
    """Eq. 16."""
    return max(round(searched_epochs * searched_rows / final_rows), 1)


def suggest(trial: optuna.trial.BaseTrial, recipe: Recipe, fixed_network: bool) -> Settings:
    """The paper's search space. With the corrected loss, its weight and faster rates replace the paper's."""
    printed = recipe.loss.sigma == "paper"
    rates = (1e-5, 1e-3) if printed else (3e-4, 1e-2)
    decays = (1e-6, 1e-4) if printed else (1e-3, 2e-1)
    fit = {
        "learning_rate": trial.suggest_float("learning_rate", *rates, log=True),
        "weight_decay": trial.suggest_float("weight_decay", *decays, log=True),
        "batch_size": trial.suggest_categorical("batch_size", [16, 32, 64]),
    }
    if recipe.network.fusion != "uncertainty":
        return {"fit": fit}
    loss: Settings = {
        "classification": trial.suggest_float("classification", 0.5, 2),
        "regulariser": trial.suggest_float("regulariser", 2e-5, 2e-3, log=True),
    }
    if printed:
        loss["temperature"] = trial.suggest_float("temperature", 0.5, 2)
        loss["joint_difficulty"] = trial.suggest_float("joint_difficulty", 2e-3, 2e-1, log=True)
        loss["difficulty"] = {
            name: trial.suggest_float(f"difficulty_{name}", 2e-3, 2e-1, log=True)
            for name in recipe.network.streams
        }
    else:
        loss["scale"] = trial.suggest_float("scale", 0.1, 1, log=True)
    network = {} if fixed_network else {"latent": trial.suggest_categorical("latent", [64, 128, 256])}
    return {"fit": fit, "loss": loss, "network": network}


def tune(
    data: FileName | Dataset,
    out: FileName,
    recipe: FileName | Recipe | None = None,
    *,
    trials: int = 50,
    epochs: int | None = None,
    patience: int = 20,
    seed: int = 0,
    negatives: FileName | Sequence[FileName] | None = None,
    setup: Setup | None = None,
) -> Model | None:
    """Search until the study in `out` has `trials` trials of up to `epochs`, then train with the best."""
    setup = setup or Setup()
    if setup.hardware.devices > 1 or setup.hardware.launched:
        raise InputError("Tuning runs on one device.")
    with claim(Path(out), setup.overwrite, leads=True):
        return _search(Run(data, Path(out), recipe, negatives, setup), trials, epochs, patience, seed)


def _search(run: Run, trials: int, epochs: int | None, patience: int, seed: int) -> Model | None:
    trainer, fixed = run.trainer, run.setup.fine_tune is not None
    longest = epochs or (300 if trainer.recipe.loss.sigma == "paper" else trainer.recipe.fit.epochs)
    start = trainer.recipe.changed({"fit": {"epochs": longest}})
    held = validation_fold(trainer.rows)
    if not held:
        raise InputError("Tuning needs at least two groups outside the test split.")
    kept = sorted(set(range(len(trainer.rows))) - set(held))

    def objective(trial: optuna.Trial) -> float:
        candidate, history = start.changed(suggest(trial, start, fixed)), []

        def watch(epoch: int, network: Network) -> bool:
            model = trainer.model(Checkpoint(trainer.config(candidate, gated=False), network))
            outcomes = score_rows(model, [trainer.rows[index] for index in held])
            found = Predictions.of(next(iter(outcomes.values())), trainer.labels)
            history.append(choice_scores(found.truth, found.guess, len(found.labels))["macro_f1"])
            trial.report(history[-1], epoch)
            return epoch - 1 - history.index(max(history)) >= patience or trial.should_prune()

        trainer.fit(kept, seed, f"Trial {trial.number + 1}", recipe=candidate, watcher=watch)
        trial.set_user_attr("epochs", len(history))
        say(f"Trial {trial.number + 1}: macro-F1 {max(history):.3f} in {len(history)} epochs")
        if len(history) < longest and trial.should_prune():
            raise optuna.TrialPruned
        return max(history)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    identity = cache_key(start, [(row.fingerprints, row.label) for row in trainer.rows], held, seed, patience)
    study = optuna.create_study(
        storage=f"sqlite:///{run.out / STUDY}",
        study_name=identity,
        direction="maximize",
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=longest // 4),
        load_if_exists=True,
    )
    study.sampler = optuna.samplers.TPESampler(seed=seed + len(study.trials))  # a resumed search draws anew
    study.optimize(objective, n_trials=max(trials - len(study.get_trials(states=_FINISHED)), 0))
    best = study.best_trial
    settings = suggest(optuna.trial.FixedTrial(best.params), start, fixed)
    length = final_epochs(best.user_attrs["epochs"], len(kept), len(trainer.rows))
    summary = {
        "trial": best.number + 1,
        "validation_macro_f1": best.value,
        "epochs": length,
        "settings": settings,
    }
    (run.out / TUNING).write_text(json.dumps(summary, indent=1))
    trainer.recipe = start.changed(settings)
    return run.finish(length, seed, run.command("tune", trials=trials, epochs=epochs, seed=seed))
