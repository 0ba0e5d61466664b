"""From a float .tflite to a quantized one:

result = deputy.quantize("model.tflite", "int8", data=images, report=True)
print(result)
result.save("model_int8.tflite")
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ._backends import Backends, File, as_text
from ._progress import ProgressBar
from ._samples import as_values
from ._sources import Source, sources
from .interpreter import Registerer, _file_name
from .lib import _native
from .shadow import model_bytes

Data: TypeAlias = File | Iterable[object]
Metric: TypeAlias = Callable[[bytes], float]
Specs: TypeAlias = File | Mapping[str, object]
Scaling: TypeAlias = float | Sequence[float] | None


def _plain(value: Any) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(value, type | np.dtype):
        return np.dtype(value).name
    raise TypeError(f"{value!r} is not a value for the specs")


def _numbers(given: Scaling) -> list[float]:
    return [] if given is None else [float(number) for number in np.ravel(given)]


def _spec_layers(mode: str | None, specs: Specs | None, fields: Mapping[str, object]) -> list[str]:
    """JSON objects, each of which changes what those before it have set."""
    layers = [json.dumps({"mode": mode, **fields} if mode else fields, default=_plain)]
    if isinstance(specs, Mapping):
        return [json.dumps(dict(specs), default=_plain), *layers]
    return layers if specs is None else [_native.decode_text(Path(specs).read_bytes()), *layers]


def _mapped_files(data: object) -> list[Source]:
    """The file behind what `numpy.load` gives for an archive, or with `mmap_mode`."""
    name = getattr(getattr(data, "zip", data), "filename", None)
    return sources([name]) if isinstance(name, str | os.PathLike) else []


def _spec_files(specs: Specs | None) -> list[Source]:
    return [] if specs is None or isinstance(specs, Mapping) else sources([specs])


@dataclass(frozen=True)
class Quantized:
    """A quantized model. Printing it says what became of the layers."""

    model: bytes = field(repr=False)
    report: dict[str, Any] = field(repr=False)
    """What `deputy quantize --json` prints."""
    text: str = field(repr=False)
    html: str = field(repr=False)
    source: Path | None = None
    _sources: Sequence[Source] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def save(self, path: File) -> None:
        """Replaces the file whole, or raises OSError and leaves it as it was. Running interpreters keep the old model.

        Raises ValueError for the float model's file, and for those of the data and the specs, under any name.
        """
        name = _file_name(path)
        protected = [(name, source.reason) for source in self._sources if source.is_at(os.fsdecode(name))]
        _native.save(name, self.model, protected)


def add_intermediate_tensors(model: File | bytes) -> bytes:
    """With five tensors for each LSTM, in which `Calibrator.calibrate` can store its inner ranges."""
    return _native.add_intermediate_tensors(model_bytes(model))


class Calibrator:
    """Runs a float model on samples, and gathers the statistics of its tensors."""

    def __init__(
        self,
        model: File | bytes,
        registerers_by_name: Sequence[str] = (),
        registerers_by_func: Sequence[Registerer] = (),
        *,
        backends: Backends = "",
        num_threads: int = 1,
        reset_state: bool = False,
        keep: int = 32,
    ) -> None:
        """Registerers are those of `InterpreterWithCustomOps`. `keep` samples are held, for budgets and reports."""
        if isinstance(registerers_by_name, str):
            raise TypeError(f"registerers_by_name is a list: write [{registerers_by_name!r}]")
        self._source = Path(model).absolute() if isinstance(model, str | os.PathLike) else None
        self._sources = sources([self._source] if self._source else [], "it is the model")
        self._bar = ProgressBar()
        registerers = [*registerers_by_name, *registerers_by_func]
        self._native = _native.Calibrator(model_bytes(model), as_text(backends), num_threads, registerers, self._bar)
        self._native.configure(keep, reset_state)

    def prepare(self, input_shapes: Sequence[Sequence[int]] | str | None = None, signature_key: str = "") -> None:
        """Allocates tensors, for these shapes if any are given, and resets state. Feeding does not need it."""
        if isinstance(input_shapes, str):
            return self.prepare(None, input_shapes)
        shapes = None if input_shapes is None else [[int(size) for size in shape] for shape in input_shapes]
        self._native.prepare(signature_key, shapes)

    def feed_tensor(
        self, sample: object, signature_key: str = "", *, mean: Scaling = None, std: Scaling = None
    ) -> None:
        """One invoke, on a list of values in the inputs' order, a dictionary by their names, or one array."""
        values = as_values(sample, self._native.inputs(signature_key))
        self._native.feed(signature_key, values, _numbers(mean), _numbers(std))

    def feed(self, data: Data, signature_key: str = "", *, mean: Scaling = None, std: Scaling = None) -> None:
        """Feeds the samples of an iterable, a .npy or .npz file, or a folder of pictures.

        An item may also be a pair of a signature's key and a sample. A pixel p, of a picture or of a uint8 array for a
        float input, stands for (p - mean) / std. What is not given comes from the model's metadata.
        """
        try:
            if isinstance(data, str | os.PathLike):
                self._sources += sources(map(os.fsdecode, _native.files_named_by(_file_name(data))))
                self._native.feed_files(signature_key, _file_name(data), _numbers(mean), _numbers(std))
            else:
                self._sources += _mapped_files(data)
                self._feed_each(data, signature_key, mean, std)
        finally:
            self._bar.wipe()

    def _feed_each(self, samples: Iterable[object], signature_key: str, mean: Scaling, std: Scaling) -> None:
        if isinstance(samples, Mapping):  # of arrays whose first axes count the samples
            names = list(samples)
            samples = (dict(zip(names, row, strict=True)) for row in zip(*samples.values(), strict=True))
        total, done = len(samples) if isinstance(samples, Sized) else 0, 0
        for done, item in enumerate(samples, 1):
            match item:
                case (str() as key, Mapping() | list() as sample):
                    self.feed_tensor(sample, key, mean=mean, std=std)
                case _:
                    self.feed_tensor(item, signature_key, mean=mean, std=std)
            self._bar("calibrating", done, total)
        if done == 0:
            raise ValueError("the data has no samples")

    def statistics(self) -> str:
        """JSON, as `deputy calibrate` saves it."""
        return self._native.statistics()

    def merge(self, statistics: str) -> None:
        """Adds what another calibrator of the same model has seen."""
        self._native.merge(statistics.removeprefix("\ufeff"))

    def calibrate(self, range_method: str = "min-max", percentile: float = 99.99) -> bytes:
        """The float model, with each tensor's range in its min and max."""
        return self._native.calibrate(
            _spec_layers("int8", None, {"range_method": range_method, "percentile": percentile})
        )

    def quantize(
        self,
        mode: str | None = None,
        *,
        specs: Specs | None = None,
        metric: Metric | None = None,
        at_least: float | None = None,
        report: bool = False,
        **fields: object,
    ) -> Quantized:
        """`specs` is a JSON file or a dictionary, which `mode` and `fields` then change.

        `metric` scores a model's bytes; the fewest layers stay wider for which it is `at_least` that.
        `report` measures each layer beside its float twin.
        """
        if (metric is None) != (at_least is None):
            raise ValueError("metric and at_least go together")
        score = None if metric is None else lambda model: float(metric(model))
        try:
            model, facts, text, html = self._native.quantize(
                _spec_layers(mode, specs, fields), score, at_least or 0, report
            )
        finally:
            self._bar.wipe()
        return Quantized(model, json.loads(facts), text, html, self._source, (*self._sources, *_spec_files(specs)))

    def quantize_model(
        self,
        input_type: DTypeLike,
        output_type: DTypeLike,
        allow_float: bool,
        activations_type: DTypeLike = np.int8,
        bias_type: DTypeLike | None = None,
        disable_per_channel: bool = False,
        *,
        operator_output_name: str | None = None,
    ) -> bytes:
        """The forms of TFLite's `QuantizeModel`. With `operator_output_name`, only the node that writes that tensor."""
        fields = {
            "post_training_quantization": True,
            "inference_type": np.dtype(activations_type),
            "inference_input_type": np.dtype(input_type),
            "inference_output_type": np.dtype(output_type),
            "bias_type": None if bias_type is None else np.dtype(bias_type),
            "allow_float": allow_float,
            "disable_per_channel": disable_per_channel,
            "only_nodes": [] if operator_output_name is None else [operator_output_name],
        }
        return self.quantize(specs=fields).model


def quantize(
    model: File | bytes,
    mode: str | None = None,
    data: Data | None = None,
    *,
    specs: Specs | None = None,
    metric: Metric | None = None,
    at_least: float | None = None,
    report: bool = False,
    mean: Scaling = None,
    std: Scaling = None,
    reset_state: bool = False,
    backends: Backends = "",
    num_threads: int = 1,
    **fields: Any,
) -> Quantized:
    """Calibrates on `data`, if there is any, and quantizes. See `Calibrator.feed` and `Calibrator.quantize`."""
    complete = json.loads(
        _native.complete_specs(_spec_layers(mode, specs, fields))
    )  # a wrong key fails before the work
    compares = report or metric is not None or complete["max_error"] is not None
    calibrator = Calibrator(
        model, backends=backends, num_threads=num_threads, reset_state=reset_state, keep=32 * compares
    )
    if data is not None:
        calibrator.feed(data, complete["target_func"], mean=mean, std=std)
    result = calibrator.quantize(specs=complete, metric=metric, at_least=at_least, report=report)
    return replace(result, _sources=(*result._sources, *_spec_files(specs)))
