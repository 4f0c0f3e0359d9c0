import base64
import os
import random
import re
import signal
import threading

import numpy as np
import pytest

import feedline as tf
from feedline import strings
from feedline._ops import base64 as _base64

Invalid = tf.errors.InvalidArgumentError


def listed(value):
    return value.to_list() if isinstance(value, tf.RaggedTensor) else np.asarray(value).tolist()


def random_texts(alphabet=b"abAB  ,.\t\n"):
    """Of every length up to a few SIMD blocks, and with runs that cross them."""
    draw = random.Random(0)
    mixed = [bytes(draw.choices(alphabet, k=size)) for size in range(200)]
    return mixed + [bytes([byte]) * size + tail for byte in b"a ," for size in (63, 64, 128) for tail in (b"", b" b")]


def each(function, *columns):
    elements = tf.data.Dataset.from_tensor_slices(columns).map(function, native=True)
    return [listed(element) for element in elements]


@pytest.mark.parametrize("maxsplit", [-1, 2])
@pytest.mark.parametrize("sep", [b" ", b",", b"ab", b"\xff"])
def test_split_agrees_with_python(sep, maxsplit):
    texts = random_texts(b"ab ,\xff\0")
    assert strings.split(texts, sep, maxsplit).to_list() == [text.split(sep, maxsplit) for text in texts]


def test_split_without_a_separator_gives_words():
    texts = random_texts(b"ab \t\n\v\xa0\0")
    assert strings.split(texts).to_list() == each(strings.split, texts) == [text.split() for text in texts]
    assert listed(strings.split(" a b  c ", maxsplit=1)) == [b"a", b"b  c "]


def test_splitting_adds_a_ragged_axis():
    spec = tf.data.Dataset.from_tensors([["a b"], [""]]).map(strings.split).element_spec
    assert spec == tf.RaggedTensorSpec([2, 1, None], tf.string, 2)
    assert strings.bytes_split(tf.ragged.constant([["ab", ""], []])).to_list() == [[[b"a", b"b"], []], []]


@pytest.mark.parametrize(
    ("function", "model"),
    [
        (strings.lower, bytes.lower),
        (strings.upper, bytes.upper),
        (strings.strip, bytes.strip),
        (strings.length, len),
        (lambda x: strings.substr(x + "..", -2, 1), lambda x: b"."),
        (lambda x: strings.join(["<", x, x], "-"), lambda x: b"<-" + x + b"-" + x),
        (lambda x: _base64.encode_base64(x, pad=True), base64.urlsafe_b64encode),
        (lambda x: _base64.decode_base64(_base64.encode_base64(x)), bytes),
    ],
)
def test_items_are_the_same_eagerly_in_a_map_and_when_ragged(function, model):
    texts = random_texts(b"azAZ@[`{ \n\xc9\xff")
    expected = list(map(model, texts))
    assert listed(function(tf.constant(texts))) == each(function, texts) == expected
    assert listed(function(tf.ragged.constant([texts, []]))) == [expected, []]


def test_substr_counts_bytes_or_characters():
    assert listed(strings.substr("añejo", [0, 1, -2, 5], 2, "UTF8_CHAR")) == ["añ".encode(), "ñe".encode(), b"jo", b""]
    assert listed(strings.substr([["abc"], ["def"]], [0, 1], [1, -1])) == [[b"a", b"bc"], [b"d", b"ef"]]
    assert each(lambda position: strings.substr("abc", position, 1), [0, 2]) == [b"a", b"c"]


@pytest.mark.parametrize("rewrite", [b"", b"<>"])
@pytest.mark.parametrize("pattern", [b"[,.]", b"[^a]+", rb"\s+", b"a", b"ab", b"a+b?", b"."])
def test_regex_replace_agrees_with_python(pattern, rewrite):
    texts = random_texts()
    expected = [re.sub(pattern, rewrite, text) for text in texts]
    assert listed(strings.regex_replace(texts, pattern, rewrite)) == expected
    assert (
        each(lambda text, traced: strings.regex_replace(text, traced, rewrite), texts, [pattern] * len(texts))
        == expected
    )


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [
        (b"abxc", "x*", b"-a-b-c-"),
        (b"a\n", "a$", b"a\n"),
        (b"a\nb\n", "(?m)^", b"-a\n-b\n-"),
        (b"a\v \n", r"\s", b"a\v--"),
        (b"a\xff\xc3\xa9", ".", b"-\xff-"),
        (b"a\xffb\xff", r"\A|\z", b"-a\xffb\xff-"),
        (b"a.:,", "[.,.]", b"a-:-"),
        (b"a-,", r"[\w-.]", b"--,"),
        (b"a\0", "\0", b"a-"),
        ("日、".encode(), r"\p{Han}", "-、".encode()),
    ],
)
def test_patterns_mean_what_they_do_in_re2(text, pattern, expected):
    assert strings.regex_replace(text, pattern, "-").numpy() == expected


def test_rewrites_and_full_matches():
    assert strings.regex_replace("a=1 b", r"(\w)(=\d)?", r"\2\\\1").numpy() == rb"=1\a \b"
    assert strings.regex_replace("aaa", "a", "b", replace_global=False).numpy() == b"baa"
    assert listed(strings.regex_full_match(["ab", "abc", "ab\n", b"ab\xff"], "a|ab")) == [True, False, False, False]
    assert strings.regex_full_match("ab" * 50_000, "(a|b)*")


def test_reduce_join_goes_along_each_axis_in_turn():
    grid = [["a", "b"], ["c", "d"]]
    joined = [listed(strings.reduce_join(grid, axis, separator="-")) for axis in (None, 0, [0, 1], [])]
    assert joined == [b"a-b-c-d", [b"a-c", b"b-d"], b"a-c-b-d", [[b"a", b"b"], [b"c", b"d"]]]
    assert each(strings.reduce_join, grid) == [b"ab", b"cd"]
    assert each(lambda x: strings.reduce_join(x, 0, keepdims=True), [grid, grid]) == [[[b"ac", b"bd"]]] * 2
    assert listed(strings.reduce_join(tf.zeros([2, 0], tf.string), 1)) == [b"", b""]
    rows = tf.ragged.constant([["a", "b"], [], ["c"]])
    assert [listed(strings.reduce_join(rows, axis)) for axis in (None, 0, 1)] == [
        b"abc",
        [b"ac", b"b"],
        [b"ab", b"", b"c"],
    ]
    assert listed(strings.unsorted_segment_join(grid, [1, 1], 2, "+")) == [[b"", b""], [b"a+c", b"b+d"]]


def test_ngrams():
    rows = tf.ragged.constant([["a", "b"], [], ["c"]])
    assert strings.ngrams(rows, [2, 1], "_").to_list() == [[b"a_b", b"a", b"b"], [], [b"c"]]
    assert strings.ngrams(rows, 3, preserve_short_sequences=True).to_list() == [[b"a b"], [], [b"c"]]
    assert listed(strings.ngrams([["a", "b"]], 3, pad_values=("<", ">"), padding_width=1)) == [[b"< a b", b"a b >"]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_survive_a_trip_through_text(dtype):
    values = np.frombuffer(random.Random(0).randbytes(16_000), dtype)
    values = np.concatenate([values[np.isfinite(values)], np.random.default_rng(0).standard_normal(2000, dtype)])
    text = strings.as_string(values, precision=17, shortest=True)
    assert strings.to_number(text, dtype).numpy().tobytes() == values.tobytes()


def test_to_number_rounds_once():
    tie = "1.000000059604644775390625"  # Half way from 1 to the next float32.
    spelled = [tie, tie + "0" * 900 + "1", "1.0000000596046448", "16777217", " -0x1.8p1 ", "1e-999", "-Infinity"]
    assert listed(strings.to_number(spelled)) == [1, 1 + 2**-23, 1 + 2**-23, 2**24, -3, 0, -np.inf]
    assert listed(strings.to_number(["-9223372036854775808", "+" + "0" * 30 + "7"], tf.int64)) == [-(2**63), 7]


@pytest.mark.parametrize("text", ["", " ", "1.5", "1 2", "2147483648", "0x10", "--1", "1\0"])
def test_to_number_refuses_what_is_no_int32(text):
    with pytest.raises(Invalid, match="cannot be read as int32"):
        strings.to_number(text, tf.int32)


def test_as_string_and_format():
    assert listed(strings.as_string(np.int64([0, -(2**63)]))) == [b"0", b"-9223372036854775808"]
    assert listed(strings.as_string([1.5, -2], precision=1, width=5, fill="0")) == [b"001.5", b"-02.0"]
    assert len(strings.as_string(1e308 * np.ones([]), width=1000).numpy()) == 1000
    printed = strings.format("{}: {}", (tf.range(10), [["a\n"], ["b"]]), summarize=2)
    assert printed.numpy() == b'[0 1 ... 8 9]: [["a\\n"]\n ["b"]]'
    assert strings.format("%", tf.ragged.constant([["it's"], []]), "%").numpy() == rb"[['it\'s'], []]"
    assert each(lambda x: strings.format("x={}", x), [0.1, 1 / 3]) == [b"x=0.1", b"x=0.333333343"]


def test_hashes_are_tensorflows():
    assert listed(strings.to_hash_bucket(["", "abcdefghijk"], 2**62)) == [105434511174508091, 165494240574850572]
    assert listed(strings.to_hash_bucket_fast(["7", "-3"], 50)) == [38, 49]
    assert listed(strings.to_hash_bucket_strong("a", 100, [1, -2])) == 79


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: strings.regex_replace("a", "(a", ""), r"the pattern '\(a': missing closing"),
        (lambda: strings.regex_replace("a", "(a)", r"\2"), "no group 2"),
        (lambda: strings.regex_replace("a", "a", "\\"), "must follow a backslash"),
        (lambda: strings.substr("abc", 4, 1), "`pos` 4 is out of range for 'abc'"),
        (lambda: strings.length("a", "WORD"), "`unit` must be"),
        (lambda: strings.split("a", [" ", ","]), "`sep` must be a scalar"),
        (lambda: strings.as_string(1, precision=2), "are for floats"),
        (lambda: strings.as_string(1, fill="n"), "`fill` must be"),
        (lambda: strings.unsorted_segment_join(["a"], [2], 2), "the id 2 is out of range"),
        (lambda: strings.to_hash_bucket_fast("a", 0), "`num_buckets`"),
        (lambda: _base64.decode_base64("a+bc"), r"'\+' at byte 1"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises(Invalid, match=message):
        call()


@pytest.mark.parametrize("pattern", ["(a+)+b", "(?<=é)(a|aa)*b", "^(a+)+b|!b", r"\b(?:a+)+?(b|$)", "é.*?b"])
def test_near_misses_hide_no_match(pattern):
    chance = random.Random(pattern)
    pieces = ["a" * 12 + "!", "a" * 9 + "é", "é" * 700, " ", "b", "éaab"]
    texts = ["".join(chance.choices(pieces, k=30)) for _ in range(10)]
    expected = [re.sub(pattern, r"<\g<0>>", text, flags=re.ASCII).encode() for text in texts]
    for given in pattern, tf.constant(pattern):
        assert strings.regex_replace(texts, given, r"<\0>").numpy().tolist() == expected


def test_searches_that_would_take_hours_can_be_interrupted():
    near_miss = "a" * 22 + "!b"
    many, long = tf.fill([10**6], near_miss), tf.constant(near_miss * 10**6)
    for search in lambda: strings.regex_full_match(many, "(a+)+b"), lambda: strings.regex_replace(long, "(a+)+b", ""):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            search()


def test_endless_backtracking_is_an_error():
    with pytest.raises(tf.errors.ResourceExhaustedError, match="backtracks too much"):
        strings.regex_full_match("a" * 60 + "!b", "(a+)+b")
    texts = tf.data.Dataset.from_tensor_slices(["ab", "a" * 60 + "!b", "b"])
    matches = texts.map(lambda text: strings.regex_full_match(text, "(a+)+b"))
    assert list(matches.ignore_errors().as_numpy_iterator()) == [True, False]
