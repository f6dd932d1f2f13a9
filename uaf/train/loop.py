"""The one training loop, on Lightning. It fits detectors, classifiers and gates, and resumes by epoch."""

import logging
import math
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor, nn
from torch.utils.data import DataLoader

from uaf.errors import InputError
from uaf.nn.losses import LossSpec, objective
from uaf.nn.network import Network
from uaf.progress import bar
from uaf.train.batches import Batch, Batches, BatchesAhead
from uaf.train.muon import Muon
from uaf.train.recipe import FitSpec

Loss = Callable[[Any, Any], Tensor]  # of a network and a batch
Watcher = Callable[[int, Network], bool]  # called after each epoch; True stops the training
_OPTIMIZERS = {
    "muon": Muon,
    "adamw": torch.optim.AdamW,
    "adam": torch.optim.Adam,
    "rmsprop": torch.optim.RMSprop,
}
_FINAL_RATE, _FIRST_FACTOR = 1e-6, 1e-3
_BUILT_AHEAD_FOR = ("cuda",)  # on a CPU the network has all the cores already


@dataclass(frozen=True)
class Hardware:
    """`devices` is the number of GPUs on each machine, or of CPU processes where there is no GPU."""

    devices: int = 1
    nodes: int = 1
    mixed_precision: bool = True  # used only where the hardware is made for it

    @property
    def device(self) -> str:
        return "cuda" if torch.cuda.is_available() else "cpu"

    @property
    def launched(self) -> bool:
        """Whether torchrun or SLURM started every process, each of which then runs the whole command."""
        return (
            self.nodes > 1
            or "TORCHELASTIC_RUN_ID" in os.environ
            or int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1
        )

    @property
    def leads(self) -> bool:
        return not self.launched or os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"

    def select_device(self) -> None:
        """Before anything loads onto "cuda", which would otherwise be the first GPU in every process."""
        if self.launched and self.device == "cuda":
            local_rank = int(os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID", 0)))
            torch.cuda.set_device(local_rank % torch.cuda.device_count())

    @property
    def precision(self) -> Literal["16-mixed", "bf16-mixed", "32-true"]:
        if self.mixed_precision and self.device == "cuda":
            return "16-mixed"
        return "bf16-mixed" if self.mixed_precision and torch.cpu._is_avx512_bf16_supported() else "32-true"

    @property
    def strategy(self) -> str:
        return "ddp" if self.launched else "ddp_spawn" if self.devices > 1 else "auto"


def rate_factor(epoch: float, fit: FitSpec) -> float:
    """A linear warm-up, then a cosine. A short run warms up for at most a quarter of its length."""
    if fit.warmup_epochs is None:
        return 1
    warmup = min(fit.warmup_epochs, fit.epochs / 4)
    if epoch < warmup:
        return _FIRST_FACTOR + (1 - _FIRST_FACTOR) * epoch / warmup
    floor = min(_FINAL_RATE / fit.learning_rate, 1)
    return floor + (1 - floor) * (1 + math.cos(math.pi * (epoch - warmup) / (fit.epochs - warmup))) / 2


def fusion_loss(spec: LossSpec, network: Network, batch: Batch) -> Tensor:
    outputs = {name: network.encode(name, batch.inputs[name], batch.seconds)[0] for name in network.names}
    present = torch.stack([batch.targets[name].present for name in network.names], dim=1)
    fused = None if network.spec.fusion == "late" else network.fuse(outputs, present)
    loss = objective(spec, fused, batch.target, outputs, batch.targets)
    if spec.output_l2:
        layers = (each for each in network.fusion.modules() if isinstance(each, nn.Linear))
        loss = loss + spec.output_l2 * sum(layer.weight.square().sum() for layer in layers)
    return loss


class _Learner(lightning.LightningModule):
    def __init__(
        self, network: nn.Module, batches: Batches[Any], fit: FitSpec, loss: Loss, seed: int
    ) -> None:
        super().__init__()
        self.network, self.batches, self.spec, self.loss, self.seed = network, batches, fit, loss, seed
        self._ahead: BatchesAhead[Any] | None = None

    def train_dataloader(self) -> DataLoader[int]:
        """Only the batches' numbers: on resuming, Lightning asks for this before it knows the epoch."""
        return DataLoader(range(len(self.batches)), batch_size=None, generator=torch.Generator())  # type: ignore[arg-type]

    def on_before_batch_transfer(self, batch: int, dataloader_idx: int) -> Any:
        return (self._ahead or self.batches)[batch]

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(hash((self.seed, self.current_epoch, self.global_rank)))
        self.batches.start_epoch(self.current_epoch)
        self.batches.device = str(self.device)
        self.network.train()
        if self.device.type in _BUILT_AHEAD_FOR:
            self._ahead = BatchesAhead(self.batches, self.trainer.world_size)

    def on_train_epoch_end(self) -> None:
        if self._ahead:
            self._ahead.close()
            self._ahead = None

    def training_step(self, batch: Any) -> Tensor:
        return self.loss(self.network, batch)

    def configure_optimizers(self) -> Any:
        fit, named = self.spec, list(self.network.named_parameters())
        groups = [
            {"params": [each for name, each in named if ".features." not in name], "lr": fit.learning_rate},
            {"params": [each for name, each in named if ".features." in name], "lr": fit.backbone_rate},
        ]
        optimizer = _OPTIMIZERS[fit.optimizer](groups, weight_decay=fit.weight_decay, foreach=True)
        steps = math.ceil(len(self.batches) / self.trainer.world_size)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(step / steps, fit))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


class _Progress(lightning.Callback):
    """Draws the progress bar and asks the watcher whether to go on."""

    def __init__(self, title: str, watcher: Watcher | None) -> None:
        self.title, self.watcher = title, watcher

    def on_train_start(self, trainer: lightning.Trainer, learner: Any) -> None:
        self.bar = bar()
        steps = int(trainer.estimated_stepping_batches)
        self.task = self.bar.add_task(self.title, total=steps, completed=trainer.global_step)
        if trainer.is_global_zero:
            self.bar.start()

    def on_train_batch_end(self, trainer: lightning.Trainer, *_: Any) -> None:
        self.bar.update(self.task, completed=trainer.global_step)

    def on_train_epoch_end(self, trainer: lightning.Trainer, learner: Any) -> None:
        if self.watcher and self.watcher(trainer.current_epoch + 1, learner.network):
            trainer.should_stop = True

    def on_train_end(self, *_: Any) -> None:
        self.bar.stop()

    def on_exception(self, *_: Any) -> None:
        if hasattr(self, "bar"):
            self.bar.stop()


def fit_network(
    network: nn.Module,
    batches: Batches[Any],
    fit: FitSpec,
    loss: Loss,
    seed: int,
    hardware: Hardware,
    title: str,
    resume_file: Path | None = None,
    watcher: Watcher | None = None,
) -> None:
    """Train in place. With a `resume_file`, every epoch is saved there and an earlier run is continued."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    callbacks: list[lightning.Callback] = [_Progress(title, watcher)]
    if resume_file:
        callbacks.append(ModelCheckpoint(resume_file.parent, resume_file.stem, enable_version_counter=False))
    with warnings.catch_warnings(action="ignore"):  # Lightning's advice on workers and loggers
        trainer = lightning.Trainer(
            accelerator=hardware.device,
            devices=hardware.devices,
            num_nodes=hardware.nodes,
            strategy=hardware.strategy,
            precision=hardware.precision,
            max_epochs=fit.epochs,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=resume_file is not None,
            enable_progress_bar=False,
            enable_model_summary=False,
            default_root_dir=resume_file.parent if resume_file else None,
        )
        saved = resume_file if resume_file and resume_file.exists() else None
        trainer.fit(_Learner(network.train(), batches, fit, loss, seed), ckpt_path=saved, weights_only=True)
    network.cpu().eval()
    if not all(each.isfinite().all() for each in network.parameters()):
        raise InputError("Training diverged: lower `fit.learning_rate` in the recipe.")
