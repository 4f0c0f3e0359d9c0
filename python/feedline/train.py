"""The `Example` message and its parts. They behave like protobuf's classes, and need no protobuf."""

from ._example import BytesList, Example, Feature, Features, FloatList, Int64List

__all__ = ["BytesList", "Example", "Feature", "Features", "FloatList", "Int64List"]
