import numpy as np
import pytest
import torch
from scipy.stats import entropy

from radarmotion.core.maps import Kind
from radarmotion.methods.sequence.ctc import CTCNetwork
from radarmotion.methods.sequence.networks import Seq2Seq, kl_loss, positional_encoding
from radarmotion.methods.sequence.settings import PRESETS, SLOTS
from radarmotion.nn.weights import seeded


def test_the_paper_preset_has_the_papers_shapes():
    paper, shapes = PRESETS["paper"], {}
    with torch.device("meta"):
        network = Seq2Seq(paper, Kind.MICRO_DOPPLER, 8, is_timed=True).eval()
        network.encoder.layers.register_forward_pre_hook(lambda _, x: shapes.update(a=x[0].shape))
        network.encoder.register_forward_hook(lambda _, x, y: shapes.update(b=y.shape))
        pictures = torch.zeros(2, 1, paper.rows, paper.columns)
        assert network(pictures, torch.zeros(2, SLOTS, dtype=torch.long)).shape == (2, 40, 8)
        lstm = CTCNetwork(paper, Kind.MICRO_DOPPLER, 5, is_recurrent=True).context.lstm
    assert shapes == {"a": (2, 3, 256, 608), "b": (2, 37, 512)}
    assert (len(network.attention.layers), len(network.layers)) == (6, 6)
    assert network.layers[0].self_attn.num_heads == 8
    assert (lstm.num_layers, lstm.hidden_size, lstm.bidirectional) == (2, 256, True)
    assert (paper.learning_rate, paper.batch) == (1e-4, 16)


@pytest.fixture
def small():
    with seeded(0):
        network = Seq2Seq(PRESETS["small"], Kind.MICRO_DOPPLER, 8, is_timed=True).eval()
        network.embedding.weight.data *= 10
        return network, torch.rand(2, 1, 64, 160)


@torch.no_grad()
def test_translating_equals_choosing_one_symbol_at_a_time(small):
    network, pictures = small
    symbols = torch.zeros(2, 12, dtype=torch.long)
    for position in range(12):
        symbols[:, position] = network(pictures, symbols)[:, position].argmax(dim=1)
    assert len(symbols.unique()) > 1
    assert torch.equal(network.greedy_decode(pictures, 12).argmax(dim=2), symbols)


def test_attention_is_the_same_with_and_without_gradients(small):
    network, pictures = small
    features = network.encoder(pictures)
    with torch.no_grad():
        used = network.attention(features)
    torch.testing.assert_close(used, network.attention(features), atol=1e-4, rtol=0)


def test_position_codes_are_the_usual_sinusoids():
    expected = [np.sin(3), np.cos(3), np.sin(0.03), np.cos(0.03)]
    assert positional_encoding(torch.tensor([3.0]), 4)[0].tolist() == pytest.approx(
        expected, abs=1e-6
    )


def test_the_loss_is_the_divergence_from_smoothed_labels():
    given = torch.tensor([[[0.5, 0.3, 0.2], [0.1, 0.1, 0.8]]])
    loss = kl_loss(given.log(), torch.tensor([[1, -1]]), smoothing=0.3)
    assert loss.item() == pytest.approx(entropy([0.1, 0.8, 0.1], [0.5, 0.3, 0.2]), abs=1e-6)
