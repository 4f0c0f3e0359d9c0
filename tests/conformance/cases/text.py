"""Text and CSV files, string ops, lookup tables and ragged tensors."""

import gzip
import pathlib

import numpy as np
from harness import case

SENTENCES = ["The quick  brown fox", "", "  jumps\tover\nit ", "naïve café"]
PETS = 'name,age,weight,label\nrex,3,12.5,1\n"tib, jr",11,4,0\nmoss,,0.25,1\n,7,,0\nzed,1,9,1\n'


def write(name, data):
    pathlib.Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
    return name


def each(tf, values, function):
    return tf.data.Dataset.from_tensor_slices(values).map(function)


def csv(tf, data, defaults, **options):
    return tf.data.experimental.CsvDataset(write("table.csv", data), defaults, **options)


def csv_batches(tf, data, batch_size, **options):
    name = write("table.csv", data)
    return tf.data.experimental.make_csv_dataset(name, batch_size, shuffle=False, num_epochs=1, **options)


def colours(tf):
    return tf.lookup.KeyValueTensorInitializer(["red", "green", "blue"], [0, 1, 2], value_dtype=tf.int64)


# Lines


@case
def lines_keep_blanks_and_spaces(tf):
    return tf.data.TextLineDataset(write("a.txt", "\none\n\n  two \t\nthrée\n\n"))


@case
def lines_drop_crlf(tf):
    return tf.data.TextLineDataset(write("a.txt", "one\r\n\r\ntwo\nthree\r\n"))


@case
def lines_of_several_files_without_final_newline(tf):
    return tf.data.TextLineDataset([write("a.txt", "a1\na2"), write("empty.txt", ""), write("b.txt", "b1")])


@case
def lines_gzip(tf):
    return tf.data.TextLineDataset(write("a.gz", gzip.compress(b"one\r\n\ntwo")), compression_type="GZIP")


@case
def lines_are_bytes_of_any_length(tf):
    return tf.data.TextLineDataset(write("a.txt", b"\xff\xfe\n" + b"long " * 40 + b"\nnul\0\n"), buffer_size=16)


@case
def lines_without_each_header_and_comments(tf):
    names = tf.data.Dataset.from_tensor_slices([write("a.txt", "head\n1\n# no\n2\n"), write("b.txt", "head\n3\n")])
    lines = names.flat_map(lambda name: tf.data.TextLineDataset(name).skip(1))
    return lines.filter(lambda line: tf.strings.substr(line, 0, 1) != "#")


@case(raises=True, mentions=("absent.txt",))
def lines_missing_file(tf):
    return tf.data.TextLineDataset("absent.txt")


# CSV


@case
def csv_column_types(tf):
    data = "1,9000000000,1.5,0.1,a\r\n-2,-3,1e3,-2,b c\r\n"
    return csv(tf, data, [tf.int32, tf.int64, tf.float32, tf.float64, tf.string])


@case
def csv_header_and_defaults(tf):
    return csv(tf, PETS, ["nobody", -1, [0.5], tf.constant([0], tf.int64)], header=True)


@case
def csv_quotes_and_embedded_newlines(tf):
    return csv(tf, '"a,b","say ""hi""","7"\n"two\nlines","",8', ["", "empty", 0])


@case
def csv_other_delimiter_without_quoting(tf):
    return csv(tf, '"a\tb,c"\nd"e\t f \n', ["", ""], field_delim="\t", use_quote_delim=False)


@case
def csv_na_value(tf):
    return csv(tf, "?,?,?\n1,2.5,??\n,,\n", [-1, -1.0, "none"], na_value="?")


@case
def csv_select_cols(tf):
    return csv(tf, PETS, [0, tf.int64], header=True, select_cols=[1, 3])


@case(raises=True)
def csv_required_field_is_empty(tf):
    return csv(tf, "1,2\n3,\n", [tf.int32, tf.int32])


@case(raises=True)
def csv_row_with_too_many_fields(tf):
    return csv(tf, "1,2\n3,4,5\n", [0, 0])


@case(raises=True, mentions=("seven",))
def csv_field_is_no_number(tf):
    return csv(tf, "1\nseven\n", [0])


@case
def make_csv_batches_with_a_label(tf):
    return csv_batches(tf, PETS, 2, label_name="label")


@case
def make_csv_infers_the_narrowest_type(tf):
    data = "small,large,real,huge,word,blank\n1,1,1,1,1,\n-2,3000000000,2.5,1e300,x,\n"
    return csv_batches(tf, data, 4)


@case
def make_csv_selected_columns_keep_file_order(tf):
    batches = csv_batches(tf, PETS, 5, select_columns=["weight", "name"], column_defaults=["nobody", -1.0])
    return [batches, list(next(iter(batches)))]


@case
def make_csv_without_header(tf):
    return csv_batches(tf, "1;NA\nNA;b\n", 2, header=False, column_names=["n", "s"], field_delim=";", na_value="NA")


@case
def make_csv_skips_every_header(tf):
    names = [write("a.csv", "x,y\n1,a\n2,b\n"), write("b.csv", "x,y\n3,c\n")]
    return tf.data.experimental.make_csv_dataset(names, 2, shuffle=False, num_epochs=1)


@case
def decode_csv_of_each_line(tf):
    lines = tf.data.TextLineDataset(write("pets.csv", PETS)).skip(1)
    return lines.map(lambda line: tf.io.decode_csv(line, [["nobody"], [-1], [0.0], tf.constant([], tf.int64)]))


@case
def decode_csv_of_a_batch(tf):
    lines = ['1|x|"a|""b"""', "NA|y|NA"]
    return tf.io.decode_csv(lines, [0.5, "?"], field_delim="|", na_value="NA", select_cols=[0, 2])


@case(raises=True)
def decode_csv_with_too_few_fields(tf):
    return tf.io.decode_csv("1,2", [0, 0, 0])


# Strings


@case
def split_on_whitespace(tf):
    return each(tf, SENTENCES, tf.strings.split)


@case
def split_on_a_separator_keeps_empty_pieces(tf):
    return each(tf, ["a,b,,c", ",", "", "a, b, "], lambda s: (tf.strings.split(s, ","), tf.strings.split(s, ", ")))


@case
def split_on_the_empty_separator_means_whitespace(tf):
    return each(tf, SENTENCES, lambda s: tf.strings.split(s, ""))


@case
def split_at_most_maxsplit_times(tf):
    values = ["a b  c d", " a=b=c", "a"]
    return each(tf, values, lambda s: (tf.strings.split(s, maxsplit=2), tf.strings.split(s, "=", maxsplit=1)))


@case
def split_of_a_batch_is_ragged(tf):
    return tf.data.Dataset.from_tensor_slices(SENTENCES).batch(3).map(tf.strings.split)


@case
def split_a_path_for_its_label(tf):
    def label(path):
        return tf.argmax(tf.strings.split(path, "/")[-2] == np.array(["cat", "dog", "owl"]))

    return each(tf, ["data/dog/1.jpg", "a/b/owl/2.jpg", "cat/3.jpg"], label)


@case
def bytes_split(tf):
    return [each(tf, ["abc", "", "é"], tf.strings.bytes_split), tf.strings.bytes_split(["ab", "", "c"])]


@case
def lower_and_upper_are_ascii_unless_told(tf):
    def convert(s):
        return tf.strings.lower(s), tf.strings.upper(s), tf.strings.lower(s, "utf-8"), tf.strings.upper(s, "utf-8")

    return each(tf, ["MiXed 42!", "Élan Ñandú", "Привет", ""], convert)


@case
def strip_ascii_whitespace(tf):
    return tf.strings.strip([[" a b ", "\t\r\n\v\fc\n"], ["   ", "\u00a0d\u00a0"]])


@case
def length_in_bytes_and_characters(tf):
    return each(
        tf, ["abc", "", "né", "日本🙂"], lambda s: (tf.strings.length(s), tf.strings.length(s, unit="UTF8_CHAR"))
    )


@case
def substr_positions_and_units(tf):
    def cut(s):
        return tf.strings.substr(s, 1, 2), tf.strings.substr(s, -3, 10), tf.strings.substr(s, 1, 2, unit="UTF8_CHAR")

    return [each(tf, ["pipeline", "añejo", "abc"], cut), tf.strings.substr("pipeline", [0, 4, 8], [4, 2, 1])]


@case(raises=True)
def substr_starting_past_the_end(tf):
    return tf.strings.substr("abc", 4, 1)


@case
def join_and_plus_broadcast_scalars(tf):
    values = [["a", "b"], ["", "c"]]
    return each(tf, values, lambda s: (tf.strings.join(["<", s, ">"]), tf.strings.join([s, s], "-"), "[" + s + "]"))


@case
def reduce_join_axes(tf):
    grid = [["a", "b", "c"], ["d", "", "f"]]
    return [
        tf.strings.reduce_join(grid),
        tf.strings.reduce_join(grid, axis=0),
        tf.strings.reduce_join(grid, axis=-1, keepdims=True, separator=", "),
        tf.strings.reduce_join(tf.strings.split(SENTENCES), axis=-1, separator="_"),
    ]


@case
def regex_replace_cleans_text(tf):
    def clean(s):
        s = tf.strings.regex_replace(tf.strings.lower(s), "<br ?/>", " ")
        return tf.strings.regex_replace(tf.strings.regex_replace(s, "[[:punct:]]", ""), r"\s+", " ")

    return each(tf, ["Good.<br /><br/>Very   good!", "it's (so-so)", ""], clean)


@case
def regex_replace_groups_and_first_only(tf):
    return [
        tf.strings.regex_replace(["a=1, b=22", "none"], r"(\w)=(\d+)", r"\2:\1 (\0) $1"),
        tf.strings.regex_replace("banana", "an", "_", replace_global=False),
        tf.strings.regex_replace("né日", ".", "*"),
    ]


@case
def regex_full_match_needs_the_whole_string(tf):
    names = ["a.jpg", "a.jpg.txt", "B.JPEG", "jpg", "a.jpg\n"]
    return each(tf, names, lambda s: tf.strings.regex_full_match(s, r"(?i).+\.(jpg|jpeg)"))


@case(raises=True)
def regex_that_is_malformed(tf):
    return tf.strings.regex_replace("a", "(a", "b")


@case
def to_number_types(tf):
    return [
        each(tf, ["1", "-2.5", "1e-3", " 4 ", ".5", "inf", "nan"], tf.strings.to_number),
        tf.strings.to_number(["007", "-2147483648"], tf.int32),
        tf.strings.to_number("9007199254740993", tf.int64),
        tf.strings.to_number(["0.1"], out_type=tf.float64),
    ]


@case(raises=True, mentions=("1.5",))
def to_number_refuses_a_fraction_as_integer(tf):
    return each(tf, ["1", "1.5"], lambda s: tf.strings.to_number(s, tf.int32))


@case
def as_string_formats(tf):
    return [
        each(tf, [0, -12, 345], lambda n: (tf.strings.as_string(n), tf.strings.as_string(n, width=4, fill="0"))),
        each(tf, [1.5, -0.126], lambda x: (tf.strings.as_string(x), tf.strings.as_string(x, precision=2))),
        tf.strings.as_string([True, False]),
    ]


@case
def unicode_decode_to_code_points(tf):
    values = ["aé日🙂", "", "z"]
    singly = each(tf, values, lambda s: tf.strings.unicode_decode(s, "UTF-8"))
    return [singly, tf.strings.unicode_decode(values, "UTF-8")]


@case
def unicode_split_to_characters(tf):
    values = ["aé日🙂", "", "z"]
    return [each(tf, values, lambda s: tf.strings.unicode_split(s, "UTF-8")), tf.strings.unicode_split(values, "UTF-8")]


@case
def hash_buckets_for_every_length_class(tf):
    text = "Pack my box with five dozen liquor jugs. " * 8
    values = [text[:n] for n in (0, 1, 3, 4, 7, 8, 16, 17, 32, 33, 64, 65, 128, 300)]
    return each(tf, values, lambda s: tuple(tf.strings.to_hash_bucket_fast(s, n) for n in (10, 2**62)))


@case
def ngrams_of_words(tf):
    def grams(s):
        words = tf.strings.split(s)
        return tf.strings.ngrams(words, 2), tf.strings.ngrams(words, [1, 3], separator="_")

    return each(tf, ["a b c d", "a b", "a"], grams)


@case
def ngrams_of_a_padded_batch(tf):
    return tf.strings.ngrams(tf.strings.split(["a b c", "d"]), 2, pad_values=("<s>", "</s>"))


@case
def string_equality(tf):
    def compare(s):
        return s == "café", s != b"tea", tf.equal(s, ["tea", ""]), tf.where(s == "", "blank", s)

    return each(tf, ["café", "tea", "Tea", ""], compare)


# Lookup tables


@case
def hash_table_in_map(tf):
    table = tf.lookup.StaticHashTable(colours(tf), default_value=-1)
    return each(tf, ["red blue", "", "pink green Red"], lambda s: table.lookup(tf.strings.split(s)))


@case
def hash_table_keeps_the_shape_of_its_keys(tf):
    table = tf.lookup.StaticHashTable(colours(tf), 99)
    grid, ragged = tf.constant([["red", "x"], ["blue", ""]]), tf.strings.split(["green x", "", "red"])
    return [table[tf.constant("blue")], table.lookup(grid), table.lookup(ragged), table.size()]


@case
def hash_table_from_integers_to_strings(tf):
    pairs = tf.lookup.KeyValueTensorInitializer(np.int64([2, 0, -5]), ["two", "zero", "minus"])
    return tf.data.Dataset.range(4).map(tf.lookup.StaticHashTable(pairs, "?").lookup)


@case
def vocabulary_table_hashes_unknown_words(tf):
    table = tf.lookup.StaticVocabularyTable(colours(tf), num_oov_buckets=5)
    return [each(tf, ["blue", "pink", "teal", "", "red", "ochre"], table.lookup), table.size()]


@case
def table_from_a_file_of_words(tf):
    name = write("vocab.txt", "[PAD]\nthe\nice cream\ncafé\n")
    line, number = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER
    ids = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(name, tf.string, line, tf.int64, number), -1)
    words = tf.lookup.StaticHashTable(tf.lookup.TextFileInitializer(name, tf.int64, number, tf.string, line), "[UNK]")
    return each(tf, ["café", "ice cream", "ice", "[PAD]"], lambda s: (ids.lookup(s), words.lookup(ids.lookup(s))))


@case
def table_from_columns_of_a_file(tf):
    name = write("counts.txt", "0.5,the,x\n2,of,y\n")
    columns = tf.lookup.TextFileInitializer(name, tf.string, 1, tf.float32, 0, delimiter=",")
    table = tf.lookup.StaticHashTable(columns, 0.0)
    return table.lookup(tf.constant(["of", "the", "x"]))


@case(raises=True, mentions=("twice",))
def table_with_conflicting_keys(tf):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["twice", "twice"], [1, 2]), 0)
    return table.lookup(tf.constant("twice"))


# Ragged tensors


@case
def ragged_constant_and_its_parts(tf):
    rows = tf.ragged.constant([[1, 2, 3], [], [4]])
    return [rows, rows.flat_values, rows.row_splits, rows.row_lengths(), rows.nrows(), rows.to_list(), rows[2]]


@case
def ragged_constant_of_two_levels(tf):
    rows = tf.ragged.constant([[["a"], ["b", "c"]], [], [[]]])
    return [rows, rows.ragged_rank, rows.values, rows.flat_values, rows.to_tensor(), rows.to_list()]


@case
def ragged_from_splits_and_lengths(tf):
    values = np.arange(8, dtype=np.float32).reshape(4, 2)
    return [
        tf.RaggedTensor.from_row_splits([5, 6, 7], row_splits=[0, 0, 2, 3]),
        tf.RaggedTensor.from_row_lengths(values, row_lengths=[3, 0, 1]).to_tensor(),
    ]


@case
def ragged_to_tensor_pads_and_cuts(tf):
    def pad(lines):
        words = tf.strings.split(lines)
        return words.to_tensor(), words.to_tensor("<pad>", shape=[None, 3]), words.row_lengths(), words.nrows()

    return tf.data.Dataset.from_tensor_slices(SENTENCES).batch(2).map(pad)


@case
def ragged_through_elementwise_ops(tf):
    def measure(lines):
        words = tf.strings.split(lines)
        return tf.strings.upper(words), tf.cast(tf.strings.length(words), tf.int64) + 1

    return tf.data.Dataset.from_tensor_slices(SENTENCES).batch(3).map(measure)


@case(raises=True)
def ragged_splits_must_cover_the_values(tf):
    return tf.RaggedTensor.from_row_splits([1, 2, 3], [0, 2])
