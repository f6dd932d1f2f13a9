"""A photo through a pretrained image model."""

from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from uaf.errors import ModelError
from uaf.frontends.dinov2 import Dinov2
from uaf.frontends.pretrained import encoder_folder, load_once, load_transformer, pixel_statistics
from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec
from uaf.signal.inputs import Modality


class PhotoSpec(VectorSpec):
    modality: ClassVar[Modality] = "photo"
    kind: Literal["photo"] = "photo"
    model: str
    frozen: bool = True  # if not, the encoder is part of the network, which takes the pixels

    @property
    def costly(self) -> bool:
        return self.frozen

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        if not self.frozen:
            return inputs
        encoder = frozen_photo_encoder(self.model, device)
        with torch.no_grad():
            return encoder(torch.tensor(inputs, device=device)).cpu().numpy()


class PhotoEncoder(nn.Module):
    """Pixels (batch, 3, height, width) from 0 to 1, to one vector each."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model, folder = load_transformer(name)
        try:
            for buffer, values in zip(("mean", "deviation"), pixel_statistics(folder), strict=True):
                self.register_buffer(buffer, values, persistent=False)
        except (OSError, ValueError, KeyError, RuntimeError):
            raise ModelError(f"The encoder {name} does not say how to prepare a photo.") from None

    def forward(self, pixels: Tensor) -> Tensor:
        return self.with_patches(pixels)[0]

    def with_patches(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The vectors, and a (batch, rows, columns, size) grid that says what is where."""
        output = self.model(pixel_values=(pixels - self.mean) / self.deviation)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return output.pooler_output.flatten(1), hidden.permute(0, 2, 3, 1)
        rows, columns = (side // self.model.config.patch_size for side in pixels.shape[2:])
        return hidden[:, 0], hidden[:, -rows * columns :].unflatten(1, (rows, columns))


FrozenPhotoEncoder = PhotoEncoder | Dinov2


@load_once
def frozen_photo_encoder(name: str, device: str) -> FrozenPhotoEncoder:
    own = Dinov2.open(encoder_folder(name), device)
    return own or PhotoEncoder(name).to(device).eval().requires_grad_(False)
