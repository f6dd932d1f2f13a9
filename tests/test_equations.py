"""The paper's equations, against values worked out by hand."""

import math

import librosa
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor

from uaf.nn.fusion import Fused, StreamOutput, UncertaintyFusion, fuse_gaussians
from uaf.nn.losses import LossSpec, StreamTarget, objective, symmetric_kl, variance_regulariser
from uaf.nn.network import Network
from uaf.nn.summary import band_statistics, lowest_tones
from uaf.signal.feature_specs import MelSpec
from uaf.signal.features import Mel, Mfcc, mel_bank
from uaf.train.loop import rate_factor
from uaf.train.recipe import FitSpec, read_recipe
from uaf.train.statistics import select_features
from uaf.train.tune import final_epochs

LN2, LN3 = math.log(2), math.log(3)


def paper_fusion(width=2, latent=2):
    spec = read_recipe("paper").network.model_copy(update={"latent": latent, "dropout": 0})
    return UncertaintyFusion([width, width], spec, latent)


def test_eq3_sigma_is_softplus_plus_epsilon():
    fusion = paper_fusion()
    fusion.heads[0].mu.weight.data = tensor([[1.0, 2.0], [0.0, -1.0]])
    fusion.heads[0].sigma.weight.data = tensor([[0.0, 0.0], [-100.0, 0.0]])
    output = fusion.head(0, tensor([[1.0, 3.0]]))
    assert output.mu.tolist() == [[7, -3]]
    assert output.sigma[0].tolist() == pytest.approx([LN2 + 1e-6, 1e-6], rel=1e-6)


def test_eq4_to_6_weigh_each_dimension_by_the_other_sigma():
    mu, sigma = tensor([[[4.0, 0.0], [8.0, 2.0]]]), tensor([[[1.0, 2.0], [3.0, 2.0]]])
    weights, fused_mu, fused_sigma = fuse_gaussians(mu, sigma, torch.ones(1, 2))
    assert weights[0].flatten().tolist() == pytest.approx([0.75, 0.5, 0.25, 0.5])
    assert fused_mu[0].tolist() == pytest.approx([5, 1])
    assert fused_sigma[0].tolist() == pytest.approx([1.5, 2])


def test_eq7_samples_in_training_only():
    fusion = paper_fusion()
    fusion.classifier[1].weight.data = torch.eye(2)
    output = StreamOutput(torch.full((20_000, 2), 5.0), torch.full((20_000, 2), 2.0), torch.zeros(20_000, 2))
    torch.manual_seed(0)
    sampled = fusion.train()([output, output], torch.ones(20_000, 2)).logits
    assert (sampled.mean().item(), sampled.std().item()) == pytest.approx((5, 2), abs=0.05)
    assert (fusion.eval()([output, output], torch.ones(20_000, 2)).logits == 5).all()


def test_eq11_and_eq14():
    # (1/4, 3/4) against (1/2, 1/2): (1/4) ln 2 + (1/4) ln 1.5
    assert symmetric_kl(tensor([0, 2 * LN3]), tensor([1.0, 1.0]), 2).item() == pytest.approx(LN3 / 4)
    output = StreamOutput(tensor([[1.0, 0.0]]), tensor([[1.0, 2.0]]), torch.zeros(1, 2))
    assert variance_regulariser(output).item() == pytest.approx(0.5 + 1.5 - LN2)


def test_eq8_to_15_together():
    """Stream a gives the true class 1/2 and 1/4; stream b and the fused head give it 1/2. Sigmas are 1."""
    target, ones = tensor([[1.0, 0.0], [1.0, 0.0]]), torch.ones(2)
    even, sigma = torch.zeros(2, 2), torch.ones(2, 1)
    outputs = {
        "a": StreamOutput(2 * sigma, sigma, tensor([[0, 0], [0, LN3]])),
        "b": StreamOutput(0 * sigma, sigma, even),
    }
    targets = dict.fromkeys(outputs, StreamTarget(target, ones, 0 * ones))
    spec = LossSpec(
        sigma="paper", classification=2, difficulty={"a": 3, "b": 5}, joint_difficulty=7, regulariser=11
    )
    classification = (LN2 + 1.5 * LN2 + LN2) / 3
    own = LN2 / 6  # (1/3, 2/3) against halves
    joint = 0.15 * LN2  # (1/5, 1/5, 2/5, 1/5) against quarters
    loss = objective(spec, Fused(even, even, ones), target, outputs, targets)
    assert loss.item() == pytest.approx(2 * classification + 3 * own + 7 * joint + 11 * 2, rel=1e-5)


@pytest.mark.parametrize(("kind", "hard_sample_gets_more"), [("paper", False), ("scale", True)])
def test_only_the_corrected_loss_gives_hard_samples_more_sigma(kind, hard_sample_gets_more):
    sigma, target = torch.ones(2, 1, requires_grad=True), tensor([[1.0, 0.0], [1.0, 0.0]])
    outputs = {"a": StreamOutput(torch.zeros(2, 1), sigma, tensor([[3.0, 0.0], [0.0, 3.0]]))}
    targets = {"a": StreamTarget(target, torch.ones(2), torch.zeros(2))}
    objective(LossSpec(sigma=kind, regulariser=0), None, target, outputs, targets).backward()
    easy, hard = (-sigma.grad).flatten().tolist()
    assert (hard > easy) == hard_sample_gets_more


def test_eq16_and_the_schedule():
    assert final_epochs(50, 5452, 6129) == 44
    fit = FitSpec(epochs=110, warmup_epochs=10, learning_rate=1e-3)
    assert [rate_factor(epoch, fit) for epoch in (0, 10, 60, 110)] == pytest.approx([1e-3, 1, 0.5005, 1e-3])


def test_the_paper_network_has_the_papers_shapes():
    recipe = read_recipe("paper")
    network, windows = Network(recipe.network, recipe.sound, 17).eval(), torch.randn(1, 6400)
    maps = network.stream("spectrogram").maps(windows)
    assert maps.shape == (1, 3, 128, 128)
    assert maps.amin(dim=(2, 3)).tolist() == [[0, 0, 0]] and maps.amax(dim=(2, 3)).tolist() == [[1, 1, 1]]
    for stream in network.streams:
        assert stream.encoder(stream.maps(windows)).shape == (1, 200, 512)
    assert sum(each.numel() for each in network.stream("spectrogram").encoder.parameters()) == 11_176_512


@given(st.integers(0, 1000), st.lists(st.booleans(), min_size=2, max_size=4).filter(any))
def test_weights_sum_to_one_over_the_streams_present(seed, present):
    mu, sigma = torch.rand(2, 3, len(present), 5, generator=torch.Generator().manual_seed(seed)) + 1e-3
    weights, _, _ = fuse_gaussians(mu, sigma, tensor([present] * 3).float())
    assert torch.allclose(weights.sum(dim=1), torch.ones(3, 5))
    assert not weights[:, ~tensor(present)].any()


def test_features_match_librosa():
    expected = librosa.filters.mel(sr=16_000, n_fft=512, n_mels=40, fmin=100, htk=True, norm=None)
    np.testing.assert_allclose(mel_bank(16_000, 512, 40, 100).T, expected, atol=1e-4)
    power = torch.rand(2, 5, 257)
    np.testing.assert_allclose(
        Mel(MelSpec(bands=40, low_hz=100), 16_000).mel(power), power.numpy() @ expected.T, atol=1e-3
    )
    windows = torch.randn(1, 6_400, generator=torch.Generator().manual_seed(0))
    cepstra = Mfcc(MelSpec(kind="mfcc", bands=40, cepstra=13), 16_000)
    maps = cepstra.relative_db(cepstra.band_power(windows))[0].numpy()
    np.testing.assert_allclose(
        cepstra.basis.T.numpy() @ maps, librosa.feature.mfcc(S=maps, n_mfcc=13), atol=1e-3
    )


def test_selection_prefers_telling_features_that_do_not_repeat():
    torch.manual_seed(0)
    classes, values = torch.arange(400) % 4, torch.randn(400, 6)
    values[:, 1] += 6 * (classes // 2)
    values[:, 2] = values[:, 1]
    values[:, 4] += 3 * (classes % 2)
    assert sorted(select_features(values, classes, 2).tolist()) in ([1, 4], [2, 4])


def test_streams_that_are_sure_of_different_things_raise_the_uncertainty():
    spec = read_recipe("default").network.model_copy(update={"latent": 2})
    fusion, sigma = UncertaintyFusion([2, 2], spec, 2).eval(), torch.full((1, 2), 0.1)
    fusion.classifier[1].weight.data = torch.eye(2)
    first, second = (StreamOutput(mu, sigma, mu) for mu in (tensor([[20.0, 0.0]]), tensor([[0.0, 20.0]])))
    agreed, torn = (fusion([first, other], torch.ones(1, 2)) for other in (first, second))
    assert (agreed.uncertainty.item(), torn.uncertainty.item()) == pytest.approx((0.1, 0.6))
    assert torn.weights.tolist() == [[0.5, 0.5]]


@given(st.integers(0, 5), st.integers(0, 5))
def test_band_statistics_skip_the_silence_around_a_call(before, after):
    levels = torch.cat([-torch.ones(before, 2), tensor([[1.0, -0.5], [0.2, -0.5]]), -torch.ones(after, 2)])
    assert band_statistics(levels[None])[0].tolist() == pytest.approx([0.6, -0.5, 0.4, 0, 0.8, 0, 1, -0.5])


@given(st.integers(10, 190), st.sampled_from([1e-3, 1, 50]))
def test_tones_resolve_pitch_at_any_gain(cycles, gain):
    tone = torch.sin(torch.arange(6400) / 6400 * 2 * math.pi * cycles)[None]
    tones = lowest_tones(gain * tone, 200)
    assert tones.argmax() == cycles and tones.max().item() == pytest.approx(math.log(3200), abs=1e-3)


def test_silence_gives_the_default_network_finite_gradients():
    recipe = read_recipe("default")
    network, windows = Network(recipe.network, recipe.sound, 2), torch.zeros(2, 6400)
    network.encode("waveform", windows, torch.ones(2))[0].mu.sum().backward()
    assert network.stream("waveform").encoder.filters.grad.isfinite().all()
