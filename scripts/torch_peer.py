"""A network of networks.py in PyTorch: eager, in true float32, with cuDNN choosing its algorithms by trial."""

import importlib
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from networks import Layer, Network

torch: Any = importlib.import_module("torch")  # the project does not install it, so its types are unknown


def _function(layer: Layer, depth: int, device: str) -> Callable[[Any, Any], Any]:
    """From the layer's source and its other value. `depth` is the source's number of channels."""
    if layer.kind == "add":
        return lambda x, other: x + other
    if layer.kind == "mean":
        return lambda x, _: x.mean((2, 3))
    window = (layer.size, layer.stride, layer.size // 2)
    if layer.kind == "max_pool":
        module = torch.nn.MaxPool2d(*window)
    elif layer.kind == "dense":
        module = torch.nn.Linear(depth, layer.channels)
    elif layer.kind == "depthwise":
        module = torch.nn.Conv2d(depth, depth, *window, groups=depth)
    else:
        module = torch.nn.Conv2d(depth, layer.channels, *window)
    module = module.to(device)
    return lambda x, _: module(x)


class TorchPeer:
    def __init__(self, network: Network, device: str) -> None:
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False
        self._network, self._device = network, device
        self._image = torch.rand(1, 3, 224, 224)
        depths = [3]
        self._functions = []
        for layer in network:
            self._functions.append(_function(layer, depths[layer.source], device))
            depths.append(layer.channels or depths[layer.source])

    def invoke(self) -> Any:
        """From the host's memory to the host's memory."""
        values = [self._image.to(self._device)]
        for layer, function in zip(self._network, self._functions, strict=True):
            y = function(values[layer.source], values[layer.other])
            values.append(
                y if layer.activation == "none" else y.relu_() if layer.activation == "relu" else y.clamp_(0, 6)
            )
        return values[-1].cpu()

    def median_ms(self, seconds: float) -> float:
        times: list[float] = []
        with torch.inference_mode():
            for _ in range(3):
                self.invoke()
            while len(times) < 5 or sum(times) < seconds:
                began = time.perf_counter()
                self.invoke()
                times.append(time.perf_counter() - began)
        return median(times) * 1e3
