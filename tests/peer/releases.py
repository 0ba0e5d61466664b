"""The tests that come out differently on LiteRT's newest release than on the oracle. docs/reference.md lists why."""

from importlib.metadata import version

IS_ORACLE = version("ai-edge-litert") == "2.3.0"

DIFFERENCES = {
    "it combines scales in double": [
        *(f"test_unary_int16[{op}]" for op in ("ABS", "LEAKY_RELU", "RELU", "RELU6")),
        *(f"test_arithmetic_int16[{op}]" for op in ("MUL", "DIV", "PRELU")),
    ],
    "its SUM reads signed values": ["test_signed_sum[int8]", "test_litert_has_each_fault[reads uint8]"],
    "its CONV_2D reads an int32 bias as int32": ["test_int16_convolution[CONV_2D-8-int32]"],
}
