"""What a prepared folder says about its dataset."""

from __future__ import annotations

import functools
import re
import textwrap
from typing import Any

from ..io import gfile
from ._folders import INFO_FILE, DatasetNotFoundError, Version, blaming, read_json
from ._splits import FileInstruction, SplitDict, SplitInfo
from .features._loading import load_features, load_schema

_USUAL_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_FEWEST_DIGITS = 5
_MOST_SHARDS = 10**_FEWEST_DIGITS


def _supervised_keys(node: dict[str, Any]) -> Any:
    if "featureKey" in node:
        return node["featureKey"]
    if "tuple" in node:
        return tuple(map(_supervised_keys, node["tuple"]["items"]))
    if "dict" in node:
        return {key: _supervised_keys(each) for key, each in node["dict"]["dict"].items()}
    return node["input"], node["output"]


def _shard_lengths(split: dict[str, Any]) -> list[int]:
    if "shardLengths" in split or "numShards" not in split:
        return [int(length) for length in split.get("shardLengths", ())]
    # The oldest folders dealt their records out to the shards in turn.
    if not 0 < (count := int(split["numShards"])) < _MOST_SHARDS:
        raise ValueError(f"the split {split['name']!r} cannot have {count} shards")
    size, longer = divmod(int(split["statistics"]["numExamples"]), count)
    return [size + (index < longer) for index in range(count)]


class DatasetInfo:
    """A prepared dataset's description, splits and features."""

    def __init__(self, data_dir: str, file_format: str | None = None) -> None:
        if not gfile.exists(path := gfile.join(data_dir, INFO_FILE)):
            raise DatasetNotFoundError(f"'{data_dir}' has no {INFO_FILE}: it must be a folder such as mnist/3.0.1")
        stored = read_json(path)
        self.data_dir = data_dir
        with blaming(path):
            self.name: str = stored["name"]
            self.version = Version(stored["version"])
            self.config_name: str = stored.get("configName", "")
            self.config_description: str = stored.get("configDescription", "")
            self.description: str = stored.get("description", "")
            self.citation: str = stored.get("citation", "")
            self.homepage: str = next(iter(stored.get("location", {}).get("urls", ())), "")
            self.release_notes: dict[str, str] = stored.get("releaseNotes", {})
            self.download_size = int(stored.get("downloadSize", 0))
            self.disable_shuffling = bool(stored.get("disableShuffling"))
            self.supervised_keys = _supervised_keys(keys) if (keys := stored.get("supervisedKeys")) else None
            formats = [stored.get("fileFormat", "tfrecord"), *stored.get("alternativeFileFormats", ())]
            self.file_format: str = file_format or formats[0]
            self.splits = SplitDict((split["name"], self._split(split)) for split in stored.get("splits", ()))
            self.full_name = "/".join(filter(None, [self.name, self.config_name, str(self.version)]))
        if self.file_format not in formats:
            raise ValueError(f"`file_format` is {file_format!r}, but '{data_dir}' has only {formats}")
        self.dataset_size = sum(split.num_bytes for split in self.splits.values())
        self.features: Any = self._load_features(stored)

    def _split(self, stored: dict[str, Any]) -> SplitInfo:
        lengths = _shard_lengths(stored)
        if any(not 0 <= length < 2**62 for length in lengths):
            raise ValueError(f"the split {stored['name']!r} has a shard of an impossible length")
        template = stored.get("filepathTemplate") or _USUAL_TEMPLATE
        digits = max(_FEWEST_DIGITS, len(str(len(lengths))))

        def shard(index: int, length: int) -> FileInstruction:
            number, count = f"{index:0{digits}}", f"{len(lengths):0{digits}}"
            words = {"DATASET": self.name, "SPLIT": stored["name"], "FILEFORMAT": self.file_format}
            words |= {"SHARD_INDEX": number, "NUM_SHARDS": count, "SHARD_X_OF_Y": f"{number}-of-{count}"}
            name = re.sub(r"\{(\w+)}", lambda word: words[word[1]], template)
            return FileInstruction(gfile.join(self.data_dir, name), 0, length, length)

        shards = [shard(*each) for each in enumerate(lengths)]
        return SplitInfo._of_files(stored["name"], shards, int(stored.get("numBytes", 0)))

    def _load_features(self, stored: dict[str, Any]) -> Any:
        if gfile.exists(path := gfile.join(self.data_dir, "features.json")):
            description = read_json(path)
        elif stored.get("features"):
            description, path = stored["features"], gfile.join(self.data_dir, INFO_FILE)
        else:
            with blaming(gfile.join(self.data_dir, INFO_FILE)):
                if features := load_schema(stored, self.data_dir):
                    return features
            raise ValueError(f"'{path}' is missing: prepare the dataset again, with tensorflow-datasets 4.0 or later")
        with blaming(path):
            return load_features(description, self.data_dir)

    @functools.cached_property
    def metadata(self) -> dict[str, Any] | None:
        """Whatever else the dataset's authors stored."""
        return read_json(path) if gfile.exists(path := gfile.join(self.data_dir, "metadata.json")) else None

    def __repr__(self) -> str:
        shown = "name full_name description homepage data_dir file_format features supervised_keys splits citation"
        lines = "".join(f"{name}={getattr(self, name)!r},\n" for name in shown.split())
        return f"DatasetInfo(\n{textwrap.indent(lines, '    ')})"
