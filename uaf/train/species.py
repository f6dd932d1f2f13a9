"""How a species model's streams learn. Each learns apart, since their answers are fused afterwards."""

from torch import Tensor, nn
from torch.nn import functional

from uaf.nn.fusion import ANOTHER, DecisionHeads
from uaf.nn.network import Network
from uaf.nn.precision import full_precision
from uaf.train.chorus_batches import Chorus

_MISS_WEIGHT = 4  # each species is absent from most windows
_FIRST_LOG_ODDS = -2.5


class StreamLearner(nn.Module):
    """One stream with its classifier. Telling the negatives' species apart as well sharpens its features."""

    def __init__(self, network: Network, name: str, other_species: int = 0) -> None:
        super().__init__()
        heads = network.fusion
        assert isinstance(heads, DecisionHeads)
        self.stream, self.dropout = network.stream(name), heads.dropout
        self.classifier = heads.classifiers[network.names.index(name)]
        self.others = nn.Linear(self.stream.width, other_species) if other_species else None

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        embedding = self.dropout(self.stream(inputs)[0])
        with full_precision(inputs):
            return self.classifier(embedding), self.others(embedding) if self.others else None

    def expect_absence(self) -> None:
        """Before training from scratch."""
        assert isinstance(self.classifier, nn.Linear)
        nn.init.constant_(self.classifier.bias, _FIRST_LOG_ODDS)


def chorus_loss(learner: StreamLearner, batch: Chorus) -> Tensor:
    logits, others = learner(batch.inputs)
    weights = logits.new_ones(logits.shape[1])
    weights[:ANOTHER] = _MISS_WEIGHT
    loss = functional.binary_cross_entropy_with_logits(
        logits, batch.target, batch.known, reduction="sum", pos_weight=weights
    )
    if others is not None:
        loss = loss + functional.cross_entropy(
            others, functional.normalize(batch.others, p=1), reduction="sum"
        )
    return loss / len(logits)
