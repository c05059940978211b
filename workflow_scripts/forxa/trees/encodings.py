"""The tree encodings by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from forxa.trees import bracket, seven_bit


class TreeEncoding(NamedTuple):
    encode: Callable[[list[int], list[str]], list[str]]  # (heads, relations) -> labels
    decode: Callable[[list[str]], tuple[list[int], list[str]]]  # labels -> (heads, relations)


ENCODINGS = {
    "bracket": TreeEncoding(bracket.encode_tree, bracket.decode_labels),
    "2planar": TreeEncoding(partial(bracket.encode_tree, two_planes=True), bracket.decode_labels),
    "7bit": TreeEncoding(seven_bit.encode_tree, seven_bit.decode_labels),
}
