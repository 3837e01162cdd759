from types import SimpleNamespace

import numpy as np
import pytest
import torch

from judder.windowing.features import features_of
from judder_models.networks.autoencoder import Autoencoder
from judder_models.networks.sequences import SEQUENCE_WINDOWS, throttle_of
from judder_models.networks.state_space import SelectiveStateSpace, selective_scan
from tests.support import flight


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_scan_equals_its_step_by_step_definition():
    x, delta, a, b, c = torch.randn(2, 7, 5), torch.rand(2, 7, 5), -torch.rand(3, 5), *torch.randn(2, 2, 7, 3)
    expected = np.zeros((2, 7, 5))
    for i, channel in np.ndindex(2, 5):
        state = torch.zeros(3)
        for t in range(7):
            step = delta[i, t, channel]
            state = torch.exp(step * a[:, channel]) * state + step * b[i, t] * x[i, t, channel]
            expected[i, t, channel] = c[i, t] @ state
    np.testing.assert_allclose(selective_scan(x, delta, a, b, c), expected, atol=1e-5)


def test_the_state_space_block_remembers_the_past_and_not_the_future():
    block, steps = SelectiveStateSpace(16), torch.randn(1, 5, 16)
    changed = steps.clone()
    changed[0, 2] = torch.randn(16)
    assert ((block(steps) - block(changed)).abs().sum(dim=2)[0] > 0).tolist() == [False, False, True, True, True]


def test_masked_steps_add_nothing_to_the_loss():
    network, images, throttle = Autoencoder(3), torch.randn(2, 4, 3, 48, 96), 100 * torch.rand(2, 4)
    alone = [network.loss(images[[i], :n], throttle[[i], :n], torch.tensor([n])) for i, n in enumerate((1, 3))]
    images[0, 1:] = images[1, 3:] = torch.nan
    assert network.loss(images, throttle, torch.tensor([1, 3])).item() == pytest.approx(sum(alone).item() / 2)


def test_every_parameter_learns():
    network = Autoencoder(2)
    network.loss(torch.randn(2, 4, 2, 48, 96), 100 * torch.rand(2, 4), torch.tensor([4, 2])).backward()
    assert [name for name, parameter in network.named_parameters() if not parameter.grad.any()] == []


def test_throttle_conditions_the_latent_and_may_be_absent():
    latents = Autoencoder(1).encode(torch.zeros(3, 1, 48, 96), torch.tensor([0, 80, torch.nan]))
    assert latents.shape == (3, 192)
    assert torch.pdist(latents).min() > 0.1


def test_a_window_is_rebuilt_as_the_last_step_of_its_trailing_sequence(model):
    features, network, history = next(features_of([flight(8)], model.profile)), model.network, []
    streamed = torch.cat([network.reconstruct([item], [history])[1] for item in features])
    scalograms, throttle = network.stored_images(features), throttle_of(features)
    with torch.no_grad():
        latents = network.encode(network.prepare(scalograms), throttle)
        for last in 0, 2, 9:
            sequence = latents[max(0, last + 1 - SEQUENCE_WINDOWS) : last + 1]
            expected = network.decode(network.relate(sequence[None], torch.tensor([len(sequence)]))[:, -1])
            np.testing.assert_allclose(streamed[last], expected[0], atol=1e-4)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_the_shortcuts_agree_with_plain_torch(axes):
    torch.manual_seed(axes)
    network, maps = Autoencoder(axes), torch.randn(5, 6, 12, 64)
    network.mean_image.normal_()
    expected = maps.permute(0, 3, 1, 2)
    for layer in network.deconvolutions:
        expected = layer(expected.relu())
    torch.testing.assert_close(network.deconvolutions(maps.flatten(1)), expected)

    stored = torch.randint(256, expected.shape, dtype=torch.uint8)
    features = [SimpleNamespace(stored_image=image.copy) for image in stored.numpy()]
    images = network.prepare(network.stored_images(features))
    torch.testing.assert_close(images, stored / 32 - network.mean_image)
    difference = (images - expected).detach()
    error, residual = map(torch.from_numpy, network.compare(images, expected.detach()))
    torch.testing.assert_close((error, residual), (difference.abs().mean(dim=(1, 2, 3)), difference.mean(dim=3)))
