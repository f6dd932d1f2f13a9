"""Sound through a pretrained transformers model, such as Whisper."""

from typing import Literal

import numpy as np
import soxr
import torch

from uaf.errors import ModelError
from uaf.frontends.pretrained import load_once, load_transformer
from uaf.signal import Floats
from uaf.signal.feature_specs import VectorSpec


class PretrainedAudioSpec(VectorSpec):
    kind: Literal["pretrained-audio"] = "pretrained-audio"
    model: str

    def compute(self, inputs: Floats, rate: int, device: str) -> Floats:
        return frozen_audio_encoder(self.model, device)(inputs, rate)


class AudioEncoder:
    """Windows of sound to the mean and deviation, over time, of every layer of a transformers model."""

    def __init__(self, name: str, device: str) -> None:
        from transformers import AutoFeatureExtractor

        model, folder = load_transformer(name)
        self.model = (model.get_encoder() if model.config.is_encoder_decoder else model).to(device).eval()
        try:
            self.extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
            self.rate = self.extractor.sampling_rate
        except (OSError, ValueError, AttributeError, ImportError):
            raise ModelError(f"The encoder {name} does not say how to prepare a sound.") from None

    def __call__(self, windows: Floats, rate: int) -> Floats:
        return np.stack([self._embed(soxr.resample(window, rate, self.rate)) for window in windows])

    @torch.inference_mode()
    def _embed(self, samples: Floats) -> Floats:
        samples = samples / max(np.abs(samples).max(), 1e-10)
        inputs = self.extractor(samples, sampling_rate=self.rate, return_tensors="pt").to(self.model.device)
        layers = torch.cat(self.model(**inputs, output_hidden_states=True).hidden_states)
        # Whisper pads everything to 30 s, and the padding must not drown the sound.
        heard = len(samples) / getattr(self.extractor, "n_samples", len(samples))
        layers = layers[:, : max(round(heard * layers.shape[1]), 2)]
        return torch.cat([layers.mean(dim=1), layers.std(dim=1)]).flatten().cpu().numpy()


@load_once
def frozen_audio_encoder(name: str, device: str) -> AudioEncoder:
    return AudioEncoder(name, device)
