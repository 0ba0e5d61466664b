"""MobileNetV2 and ResNet-50 as lists of layers, with batch normalization folded in, for 224 by 224 images."""

from typing import NamedTuple


class Layer(NamedTuple):
    """Value 0 is the image, and value n the result of the nth layer."""

    kind: str
    source: int
    other: int = 0
    channels: int = 0
    size: int = 1
    stride: int = 1
    activation: str = "none"


class Network(list[Layer]):
    def add(self, layer: Layer) -> int:
        self.append(layer)
        return len(self)

    def conv(self, source: int, channels: int, size: int = 1, stride: int = 1, activation: str = "none") -> int:
        return self.add(Layer("conv", source, 0, channels, size, stride, activation))

    def classify(self, source: int) -> "Network":
        self.add(Layer("dense", self.add(Layer("mean", source)), channels=1000))
        return self


def mobilenet_v2() -> Network:
    net = Network()
    x, width = net.conv(0, 32, 3, 2, "relu6"), 32
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    for expansion, channels, blocks, stride in stages:
        for block in range(blocks):
            y = net.conv(x, expansion * width, activation="relu6") if expansion > 1 else x
            y = net.add(Layer("depthwise", y, size=3, stride=1 if block else stride, activation="relu6"))
            y = net.conv(y, channels)
            x, width = net.add(Layer("add", x, y)) if block else y, channels
    return net.classify(net.conv(x, 1280, activation="relu6"))


def resnet50() -> Network:
    """The original, which strides in a block's first convolution."""
    net = Network()
    x = net.add(Layer("max_pool", net.conv(0, 64, 7, 2, "relu"), size=3, stride=2))
    for width, blocks, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
        for block in range(blocks):
            shortcut = x if block else net.conv(x, 4 * width, 1, stride)
            y = net.conv(net.conv(x, width, 1, 1 if block else stride, "relu"), width, 3, 1, "relu")
            x = net.add(Layer("add", shortcut, net.conv(y, 4 * width), activation="relu"))
    return net.classify(x)
