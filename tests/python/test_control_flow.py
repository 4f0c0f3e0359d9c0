import os
import signal
import threading

import numpy as np
import pytest

import feedline as tf

Dataset = tf.data.Dataset


def listed(elements):
    return [tf.nest.map_structure(lambda x: np.asarray(x).tolist(), element) for element in elements]


def both_ways(function, values):
    """What `function` gives for each value, which must be the same at once and when traced."""
    rows = Dataset.from_tensor_slices(values)
    traced = listed(rows.map(function, native=True))
    assert traced == listed(map(function, rows))
    return traced


def test_cond_runs_one_branch_and_keeps_what_the_shapes_share():
    assert both_ways(lambda n: tf.cond(n != 0, lambda: 12 // n, lambda: -1), np.int64([4, 0])) == [3, -1]
    rows = Dataset.range(2).map(lambda n: tf.cond(n > 0, lambda: tf.ones([2, 3]), lambda: tf.ones([4, 3])))
    assert rows.element_spec == tf.TensorSpec([None, 3])


def test_cond_refuses_branches_that_differ():
    with pytest.raises(TypeError, match="dtype"):
        Dataset.range(2).map(lambda n: tf.cond(n > 0, lambda: n, lambda: tf.ones([])))
    with pytest.raises(ValueError, match="same structure"):
        Dataset.range(2).map(lambda n: tf.cond(n > 0, lambda: n, lambda: (n, n)))


def test_a_branch_with_no_result_still_has_its_effects():
    seen, total = [], tf.keras.Variable(0.0)

    def note(n):
        before = total + 0
        tf.cond(n % 2 == 1, lambda: tf.numpy_function(seen.append, [n], []), list)
        tf.cond(n > 1, lambda: total.assign_add(1.0), lambda: 0.0)
        return total - before

    assert listed(Dataset.range(4).map(note)) == [0, 0, 1, 1] and seen == [1, 3]


def test_set_shape_in_a_branch_stays_there():
    def first(row):
        return tf.cond(tf.size(row) == 2, lambda: row.set_shape([2]) or row[1], lambda: row[0]) + tf.size(row)

    assert listed(Dataset.range(1, 4).map(lambda n: tf.range(tf.cast(n, tf.int32))).map(first)) == [1, 3, 3]


def test_case_and_switch_case():
    def size(n):
        return tf.case([(n < 2, lambda: 1), (n < 5, lambda: 2)], lambda: 3)

    assert both_ways(size, [0, 3, 7]) == [1, 2, 3]
    branches = [lambda k=k: tf.constant(10 * k) for k in range(3)]
    assert both_ways(lambda n: tf.switch_case(n, branches), [-1, 0, 1, 2, 3]) == [20, 0, 10, 20, 20]
    assert both_ways(lambda n: tf.switch_case(n, dict(enumerate(branches)), lambda: n), [-1, 2, 3]) == [-1, 20, 3]
    with pytest.raises(tf.errors.InvalidArgumentError, match="more than one"):
        list(Dataset.range(1).map(lambda n: tf.case([(n < 2, lambda: 1), (n < 5, lambda: 2)], exclusive=True)))


def test_while_loop_on_nests_with_captured_values_and_a_limit():
    def powers(n):
        def step(at, state):
            return at + 1, {"all": tf.concat([state["all"], [state["last"] * n]], 0), "last": state["last"] * n}

        start = {"all": tf.zeros([0], tf.int32), "last": 1}
        return tf.while_loop(lambda at, _: at < n, step, (0, start), maximum_iterations=3)[1]["all"]

    assert both_ways(powers, [0, 2, 5]) == [[], [2, 4], [5, 25, 125]]


def test_draws_differ_by_op_branch_and_round_but_a_seed_holds_across_a_branch():
    def draws(n):
        looped = tf.map_fn(lambda _: tf.random.uniform([]), tf.zeros(3))
        chosen = [tf.cond(n >= 0, lambda: tf.random.uniform([]), lambda: 0.0) for _ in range(2)]
        seeded = tf.cond(n >= 0, lambda: tf.random.uniform([], seed=1), lambda: 0.0) - tf.random.uniform([], seed=1)
        return tf.concat([looped, chosen, [tf.random.uniform([])]], 0), seeded

    rows = Dataset.range(4).map(draws)
    drawn = listed(rows) + listed(rows)
    assert len({number for numbers, _ in drawn for number in numbers}) == 48
    assert {difference for _, difference in drawn} == {0}


def test_an_endless_loop_can_be_interrupted():
    endless = tf.function(lambda x: tf.while_loop(lambda x: x > 0, lambda x: [x], [x]))
    endless(tf.constant(0))
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        endless(tf.constant(1))


def test_tensor_array():
    def squares(n):
        array = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        array = tf.while_loop(lambda i, _: i < n, lambda i, array: (i + 1, array.write(i, [i, i * i])), (0, array))[1]
        return array.stack(), array.size()

    assert both_ways(squares, [1, 3]) == [([[0, 0]], 1), ([[0, 0], [1, 1], [2, 4]], 3)]
    assert Dataset.from_tensors(2).map(squares).element_spec[0].shape == [None, 2]

    def shuffled(row):
        array = tf.TensorArray(tf.int32, 4).scatter([3, 0, 1], row)
        pieces = tf.TensorArray(tf.int32, 2, infer_shape=False).split(row, [1, 2])
        return array.stack(), array.gather([3, 1]), pieces.read(1), pieces.concat()

    assert both_ways(shuffled, [[5, 6, 7]]) == [([6, 7, 0, 5], [5, 7], [6, 7], [5, 6, 7])]
    with pytest.raises(tf.errors.InvalidArgumentError, match="less than 2, not 2"):
        tf.TensorArray(tf.int32, 2).write(2, 0)


def test_a_long_array_is_stacked_and_freed():
    (doubled,) = Dataset.from_tensors(np.arange(200_000)).map(lambda row: tf.map_fn(lambda x: 2 * x, row))
    np.testing.assert_array_equal(doubled, 2 * np.arange(200_000))


def test_map_fn():
    def split(rows):
        signature = (tf.float32, tf.TensorSpec([2], tf.int32))
        return tf.map_fn(lambda pair: (tf.cast(pair[0], tf.float32), pair[1] + 1), (rows[:, 0], rows), signature)

    assert both_ways(split, [[[1, 2], [3, 4]]]) == [([1, 3], [[2, 3], [4, 5]])]
    empty = Dataset.from_tensors(tf.zeros([0, 3])).map(lambda rows: tf.map_fn(lambda row: row * 2, rows))
    assert next(iter(empty)).shape == empty.element_spec.shape == [0, 3]


def test_python_branches_join_with_the_dtype_of_a_tensor():
    def clip(n):
        if n < 0 or (n > 9 and not n % 2):
            return 0
        return n if n else 7

    assert both_ways(clip, np.int64([-1, 0, 3, 10, 11])) == [0, 7, 3, 0, 11]
    assert Dataset.range(2).map(lambda n: 1 if n else 0.5).element_spec.dtype == tf.float32
    assert listed(Dataset.range(2).map(lambda n: {"a": [1, 2] if n else [n]})) == [{"a": [0]}, {"a": [1, 2]}]


def test_each_path_gets_fresh_containers():
    def rename(row):
        value = row.pop("a")
        row["b"] = value if value > 0 else -value
        return row

    assert listed(Dataset.from_tensor_slices({"a": [-2, 3]}).map(rename, native=True)) == [{"b": 2}, {"b": 3}]


def test_work_before_a_branch_happens_once():
    calls = []

    def fold(n):
        tf.numpy_function(calls.append, [n], [])
        drawn = tf.random.uniform([])
        return drawn if drawn < 0.5 else 1 - drawn

    assert max(listed(Dataset.range(50).map(fold, native=True))) <= 0.5 and calls == list(range(50))


def test_an_exception_on_one_path_comes_in_its_elements_place():
    def checked(n):
        if n == 1:
            raise ValueError(f"no ones, such as {n}")
        return n

    iterator = iter(Dataset.range(3).map(checked, native=True))
    assert next(iterator) == 0
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)no ones.*test_control_flow.py"):
        next(iterator)
    assert next(iterator) == 2
    with pytest.raises(TypeError, match="do not mix"):
        Dataset.range(3).map(lambda n: n + tf.ones([]) if n else 0.0)


def test_paths_may_return_datasets():
    rows = Dataset.range(3).flat_map(lambda n: Dataset.range(n) if n % 2 == 0 else Dataset.range(7, 8), native=True)
    assert listed(rows) == [7, 0, 1]


def test_a_nested_dataset_that_branches_and_loops_resumes():
    rows = Dataset.range(4).flat_map(lambda n: Dataset.range(n).map(lambda k: k or tf.map_fn(abs, n[None])[0]))
    iterator, resumed = iter(rows), iter(rows)
    assert [next(iterator) for _ in range(2)] == [1, 2]
    resumed.set_state(iterator.get_state())
    assert listed(resumed) == [1, 3, 1, 2]


def test_a_long_chain_of_branches_is_traced():
    def find(n):
        for guess in range(60):
            if n == guess:
                return 2 * guess
        return -1

    assert listed(Dataset.from_tensor_slices([0, 59, 60]).map(find, native=True)) == [0, 118, -1]


@pytest.mark.parametrize(
    "function",
    [np.sqrt, np.isnan, np.floor, np.abs, lambda x: np.maximum(x, 2.5), lambda x: np.less(x, np.sqrt(x)), np.sin],
)
@pytest.mark.parametrize("dtype", ["int32", "float32"])
def test_ufuncs_trace_to_what_numpy_gives(function, dtype):
    values = np.array([[1, 4, 9]], dtype)
    (ours,) = Dataset.from_tensor_slices(values).map(function, native=True).as_numpy_iterator()
    np.testing.assert_allclose(ours, function(values[0]), rtol=1e-5)
    assert ours.dtype == function(values[0]).dtype or function is np.floor


def test_an_array_times_a_traced_tensor_has_the_tensors_dtype():
    assert Dataset.from_tensors(1.0).map(lambda x: np.ones(2) * x, native=True).element_spec == tf.TensorSpec([2])


def test_ragged_values_pass_through_branches_loops_and_python():
    def runs(lengths):
        rows = tf.map_fn(tf.range, lengths, fn_output_signature=tf.RaggedTensorSpec([None], tf.int32, 0))
        rows = tf.map_fn(lambda row: row + 1, rows)
        rows = tf.py_function(lambda same: same, [rows], tf.RaggedTensorSpec([None, None], tf.int32))
        return rows if lengths[0] > 1 else rows[:1]

    lengths = Dataset.from_tensor_slices([[2, 1], [1, 3]])
    for rows in lengths.map(runs, native=True), lengths.map(runs, native=False), map(runs, lengths):
        assert [each.to_list() for each in rows] == [[[1, 2], [1]], [[1]]]
