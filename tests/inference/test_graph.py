import numpy as np
import pytest
from scipy import ndimage, special

from edge.inference.graph import Graph, fold_batch_norm
from edge.inference.network import load_network
from edge.inference.quantize import quantize_fully, quantize_weights


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def run(graph, batch):
    return load_network(graph).run(batch)


def torch_conv(image, weight, stride, dilation):
    """Conv2d from its definition, on rows, columns and channels."""
    pad = dilation * (weight.shape[2] // 2)
    padded = np.pad(image, ((pad, pad), (pad, pad), (0, 0)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (2 * pad + 1,) * 2, axis=(0, 1))
    windows = windows[::stride, ::stride, :, ::dilation, ::dilation]
    return np.einsum("rciyx,oiyx->rco", windows, weight)


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2)])
@pytest.mark.parametrize("depthwise", [False, True])
def test_convolutions_pad_as_torch_does(stride, dilation, depthwise):
    batch, weight, bias = noise(1, 8, 11, 4), noise(4, 1 if depthwise else 4, 3, 3), noise(4)
    graph = Graph(batch.shape)
    x = graph.conv(graph.input, weight, bias, stride=stride, dilation=dilation, activation="relu6")
    full = weight * np.eye(4)[..., None, None] if depthwise else weight
    expected = (torch_conv(batch[0], full, stride, dilation) + bias).clip(0, 6)[None]
    assert x.shape == expected.shape
    np.testing.assert_allclose(run(graph.finish(x), batch)[0], expected, atol=1e-4)


def test_the_layers_of_a_u_net():
    batch = noise(1, 8, 12, 2)
    graph = Graph(batch.shape)
    joined = graph.concatenate([graph.input, graph.resize(graph.max_pool(graph.input), 8, 12)])
    pooled = batch.reshape(1, 4, 2, 6, 2, 2).max(axis=(2, 4))
    grown = ndimage.zoom(pooled, (1, 2, 2, 1), order=1, grid_mode=True, mode="nearest")
    found, mean = run(graph.finish(joined, graph.mean(joined, (1, 2))), batch)
    np.testing.assert_allclose(found, np.concatenate([batch, grown], axis=-1), atol=1e-5)
    np.testing.assert_allclose(mean, found.mean(axis=(1, 2), keepdims=True), atol=1e-5)


def test_the_layers_of_a_transformer():
    batch, weight, bias = noise(1, 5, 8), noise(8, 8), noise(8)
    graph = Graph(batch.shape)
    x = graph.gelu(graph.linear(graph.layer_norm(graph.input, bias, -bias, 1e-6), weight, bias))
    x = graph.softmax(graph.matmul(x, graph.input, transpose_y=True))
    normal = (batch - batch.mean(-1, keepdims=True)) / batch.std(-1, keepdims=True)
    hidden = (normal * bias - bias) @ weight.T + bias
    expected = special.softmax(hidden * special.ndtr(hidden) @ batch[0].T, axis=-1)
    np.testing.assert_allclose(run(graph.finish(x), batch)[0], expected, atol=1e-3)


@pytest.mark.parametrize("fully", [False, True])
def test_quantizing_shrinks_a_graph_quietly_and_keeps_its_results(fully, capfd):
    batch, weight = noise(1, 8, 8, 32), noise(64, 32, 3, 3) / 17
    scale, shift, mean, variance = np.ones(64), noise(64), noise(64) / 2, np.full(64, 4.0)
    scale[0] = 1e-12
    graph = Graph(batch.shape)
    x = graph.conv(graph.input, *fold_batch_norm(weight, scale, shift, mean, variance))
    exact = graph.finish(x)
    # The first example alone would give ranges ten times too narrow.
    small = quantize_fully(exact, [batch / 10, batch]) if fully else quantize_weights(exact)
    expected = (torch_conv(batch[0], weight, 1, 1) - mean) / 2 * scale + shift
    np.testing.assert_allclose(run(small, batch)[0][0], expected, atol=0.06)
    assert len(small) < len(exact) / 3
    assert capfd.readouterr() == ("", "")


def test_a_u_net_with_a_classifier_survives_full_quantizing():
    batch = noise(1, 8, 8, 4)
    graph = Graph(batch.shape)
    deep = graph.conv(graph.max_pool(graph.input), noise(4, 4, 3, 3) / 6, activation="relu")
    joined = graph.concatenate([graph.input, graph.resize(deep, 8, 8)])
    scores = graph.linear(graph.reshape(deep, (1, 64)), noise(5, 64) / 8, noise(5))
    exact = graph.finish(graph.conv(joined, noise(3, 8, 1, 1) / 3), scores)
    small = quantize_fully(exact, [batch])
    for found, expected in zip(run(small, batch), run(exact, batch), strict=True):
        np.testing.assert_allclose(found, expected, atol=0.1)
