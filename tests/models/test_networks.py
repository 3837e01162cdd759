from types import SimpleNamespace

import numpy as np
import pytest
import torch

from judder.windowing.features import features_of
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.cycle_autoencoder import mask_time_and_frequency
from judder_models.networks.sequences import SEQUENCE_WINDOWS, throttle_of
from judder_models.networks.state_space import SelectiveStateSpace, selective_scan
from tests.support import flight


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_scan_equals_its_step_by_step_definition():
    x = torch.randn(2, 7, 5)
    delta = torch.rand(2, 7, 5)
    a = -torch.rand(3, 5)
    b = torch.randn(2, 7, 3)
    c = torch.randn(2, 7, 3)
    expected = np.zeros((2, 7, 5))
    for i, channel in np.ndindex(2, 5):
        state = torch.zeros(3)
        for t in range(7):
            step = delta[i, t, channel]
            state = torch.exp(step * a[:, channel]) * state + step * b[i, t] * x[i, t, channel]
            expected[i, t, channel] = c[i, t] @ state
    np.testing.assert_allclose(selective_scan(x, delta, a, b, c), expected, atol=1e-5)


def test_the_state_space_block_remembers_the_past_and_not_the_future():
    block = SelectiveStateSpace(16)
    steps = torch.randn(1, 5, 16)
    changed = steps.clone()
    changed[0, 2] = torch.randn(16)
    step_differs = (block(steps) != block(changed)).any(dim=2)
    assert step_differs.tolist() == [[False, False, True, True, True]]


def test_masked_steps_add_nothing_to_the_loss():
    network = Autoencoder(3)
    images = torch.randn(2, 4, 3, 48, 96)
    throttle = 100 * torch.rand(2, 4)
    lengths = torch.tensor([1, 3])
    unpadded_losses = []
    for i, length in enumerate(lengths):
        unpadded_losses.append(network.loss(images[[i], :length], throttle[[i], :length], lengths[[i]]).item())
        images[i, length:] = torch.nan
    assert network.loss(images, throttle, lengths).item() == pytest.approx(np.mean(unpadded_losses))


def test_every_parameter_learns():
    network = Autoencoder(2)
    network.loss(torch.randn(2, 4, 2, 48, 96), 100 * torch.rand(2, 4), torch.tensor([4, 2])).backward()
    assert [name for name, parameter in network.named_parameters() if not parameter.grad.any()] == []


def test_throttle_conditions_the_latent_and_may_be_absent():
    latents = Autoencoder(1).encode(torch.zeros(3, 1, 48, 96), torch.tensor([0, 80, torch.nan]))
    assert latents.shape == (3, 192)
    assert torch.pdist(latents).min() > 0.1


@torch.no_grad()
def test_a_window_is_rebuilt_as_the_last_step_of_its_trailing_sequence(model):
    features = next(features_of([flight(8)], model.profile))
    network = model.network
    history = []
    streamed = torch.cat([network.reconstruct([item], [history]).rebuilt for item in features])

    images = network.prepare(network.stored_images(features))
    latents = network.encode(images, throttle_of(features))
    for last in 0, 2, 9:
        first = max(0, last + 1 - SEQUENCE_WINDOWS)
        sequence = latents[first : last + 1]
        related = network.relate(sequence[None], torch.tensor([len(sequence)]))
        (expected,) = network.decode(related[:, -1])
        np.testing.assert_allclose(streamed[last], expected, atol=1e-4)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_deconvolutions_agree_with_plain_torch(axes):
    network = Autoencoder(axes)
    maps = torch.randn(5, 6, 12, 64)
    expected = maps.permute(0, 3, 1, 2)
    for layer in network.deconvolutions:
        expected = layer(expected.relu())
    torch.testing.assert_close(network.deconvolutions(maps.flatten(1)), expected)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_pixel_loops_agree_with_plain_torch(axes):
    network = Autoencoder(axes)
    network.mean_image.normal_()
    stored = torch.randint(256, (5, axes, 48, 96), dtype=torch.uint8)
    features = [SimpleNamespace(stored_image=image.copy) for image in stored.numpy()]
    images = network.prepare(network.stored_images(features))
    torch.testing.assert_close(images, stored / 32 - network.mean_image)

    rebuilt = torch.randn(images.shape)
    error, residual = network.compare(images, rebuilt)
    difference = images - rebuilt
    torch.testing.assert_close(torch.from_numpy(error), difference.abs().mean(dim=(1, 2, 3)))
    torch.testing.assert_close(torch.from_numpy(residual), difference.mean(dim=3))


def test_masking_hides_one_band_and_one_stretch_of_time_in_every_other_image():
    torch.manual_seed(1)
    images = torch.rand(2, 1, 64, 100)
    hidden_in_first, hidden_in_second = (mask_time_and_frequency(images) != images)[:, 0]
    hidden_rows = hidden_in_first.all(dim=1)
    hidden_columns = hidden_in_first.all(dim=0)
    assert 0 < hidden_rows.sum() <= 10
    assert 0 < hidden_columns.sum() <= 15
    assert hidden_in_first.equal(hidden_rows[:, None] | hidden_columns)
    assert not hidden_in_second.any()
