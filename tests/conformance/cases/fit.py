"""The loop: fit, evaluate and predict, their inputs, their callbacks and their misuse."""

import contextlib
import csv
import io
import os

import numpy as np
from _models import (
    PowerCut,
    assert_same_weights,
    batched,
    chunks,
    classification,
    classifier,
    compiled,
    fitted,
    floats,
    hide_length,
    mlp,
    normal,
    numeric,
    one_hot,
    power_cut,
    recorder,
    regression,
    regressor,
    scripted,
    seeded,
    stack,
    two_heads,
    uniform,
)
from harness import case

X, Y = regression(20)
HELD_OUT = regression(10, seed=5)
POINTS, CLASSES = classification(20)
HEAD_LOSSES = ["mse", "sparse_categorical_crossentropy"]


# Kinds of input


@numeric
def arrays_are_cut_into_batches_of_32_by_default(keras):
    model = regressor(keras)
    return fitted(model, *regression(70), epochs=3), int(model.optimizer.iterations)


@numeric
def partial_last_batch_weighs_by_its_size_in_loss_and_metrics(keras):
    y = Y.copy()
    y[-2:] += 5
    return fitted(regressor(keras, metrics=["mae"]), X, y, batch_size=9, epochs=2)


@numeric
def float64_integer_and_flat_arrays_are_accepted(keras):
    return fitted(regressor(keras), X.astype("float64"), CLASSES, batch_size=8)


@numeric
def shuffle_visits_every_row_once_in_a_new_order_each_epoch(keras):
    model = compiled(keras, stack(keras, (1,), keras.layers.Dense(1, use_bias=False)), "mae", rate=0.0)
    sums = []
    watch = keras.callbacks.LambdaCallback(on_train_batch_end=lambda i, logs: sums.append((i + 1) * logs["loss"]))
    model.fit(np.zeros((24, 1)), np.arange(24.0), batch_size=1, epochs=2, verbose=0, callbacks=[watch])
    first, second = (np.diff(s, prepend=0).round().astype(int).tolist() for s in (sums[:24], sums[24:]))
    return sorted(first), sorted(second), first != second, first != sorted(first)


@numeric
def dataset_of_known_length_is_read_whole_each_epoch(tf, keras):
    return fitted(regressor(keras, metrics=["mae"]), batched(tf, (X, Y), 6), epochs=3)


@numeric
def batch_size_and_shuffle_do_not_apply_to_a_dataset(tf, keras):
    return regressor(keras).fit(batched(tf, (X, Y), 6), batch_size=2, shuffle=True, verbose=0).history


@numeric
def dataset_of_unknown_length_is_read_whole_each_epoch(tf, keras):
    trace = recorder(keras, ["train_batch_end", "epoch_end"])
    return fitted(regressor(keras), hide_length(batched(tf, (X, Y), 6)), epochs=3, callbacks=[trace]), trace.calls


@numeric
def infinite_dataset_continues_across_epochs(tf, keras):
    return fitted(regressor(keras), batched(tf, (X, Y)).repeat(), steps_per_epoch=3, epochs=4)


@numeric
def generator_continues_across_epochs(keras):
    return fitted(regressor(keras), chunks(X, Y, 6, passes=9), steps_per_epoch=3, epochs=3)


@numeric
def finite_generator_makes_one_epoch(keras):
    return fitted(regressor(keras), chunks(X, Y, 6))


@numeric
def py_dataset_is_indexed_in_order_and_told_when_an_epoch_ends(keras):
    class Drifting(keras.utils.PyDataset):
        shift, reached_end = 0.0, False

        def __len__(self):
            return 4

        def __getitem__(self, index):
            self.reached_end |= index == 3
            rows = slice(6 * index, 6 * index + 6)
            return X[rows], Y[rows] + self.shift

        def on_epoch_end(self):
            self.shift, self.reached_end = self.shift + self.reached_end, False

    return fitted(regressor(keras), Drifting(), epochs=3)


@numeric
def inputs_alone_train_a_model_that_adds_its_own_loss(tf, keras):
    class Autoencoder(keras.Model):
        def __init__(self):
            super().__init__()
            self.inner = mlp(keras, 3)

        def call(self, x):
            rebuilt = self.inner(x)
            self.add_loss(tf.reduce_mean(tf.square(rebuilt - x)))
            return rebuilt

    return [fitted(compiled(keras, Autoencoder(), None), batched(tf, data), epochs=2) for data in (X, (X,))]


@numeric
def third_component_of_an_element_is_the_sample_weight(tf, keras):
    return fitted(regressor(keras), batched(tf, (X, Y, uniform(3, 20)), 6), epochs=2)


@numeric
def dict_inputs_are_matched_by_key(tf, keras):
    def build():
        inputs = {"wide": keras.Input((2,), name="wide"), "deep": keras.Input((1,), name="deep")}
        joined = keras.layers.Concatenate()([inputs["wide"], inputs["deep"]])
        return compiled(keras, seeded(keras.Model(inputs, keras.layers.Dense(1)(joined))))

    x = {"deep": X[:, 2:], "wide": X[:, :2]}
    return fitted(build(), x, Y, batch_size=6), fitted(build(), batched(tf, (x, Y), 6))


@numeric
def list_outputs_mix_by_loss_weights_and_log_unweighted_losses(keras):
    model = compiled(keras, two_heads(keras), HEAD_LOSSES, loss_weights=[0.25, 2.0], metrics=[["mae"], ["accuracy"]])
    return fitted(model, X, [Y, CLASSES], batch_size=5, epochs=2)


@numeric
def dict_outputs_take_losses_weights_and_metrics_by_key(tf, keras):
    model = compiled(
        keras,
        two_heads(keras, as_dict=True),
        dict(zip(["size", "kind"], HEAD_LOSSES)),
        loss_weights={"kind": 0.5, "size": 1.5},
        metrics={"kind": ["accuracy"]},
    )
    return fitted(model, batched(tf, (X, {"size": Y, "kind": CLASSES})), epochs=2)


# Weighting


@numeric
def sample_weight_reaches_the_loss_and_weighted_metrics_only(keras):
    model = regressor(keras, metrics=["mae"], weighted_metrics=["mse"])
    return fitted(model, X, Y, sample_weight=3 * uniform(3, 20), batch_size=6, epochs=2)


@numeric
def class_weight_defaults_to_one_and_spares_validation(keras):
    return fitted(
        classifier(keras),
        POINTS,
        CLASSES,
        class_weight={0: 4.0, 2: 0.25},
        batch_size=6,
        epochs=2,
        validation_data=(POINTS, CLASSES),
    )


@numeric
def class_weight_reads_one_hot_labels_from_a_dataset(tf, keras):
    data = batched(tf, (POINTS, one_hot(CLASSES, 3)), 6)
    return fitted(classifier(keras, "categorical_crossentropy"), data, class_weight={0: 1.0, 1: 3.0, 2: 0.5})


# Validation


@numeric
def validation_split_holds_out_the_tail_with_its_weights(keras):
    return fitted(
        regressor(keras, metrics=["mae"]),
        X,
        Y,
        sample_weight=uniform(3, 20),
        validation_split=0.33,
        batch_size=4,
        epochs=2,
    )


@numeric
def validation_data_may_carry_weights_and_overrides_the_split(keras):
    return fitted(regressor(keras), X, Y, validation_data=(*HELD_OUT, uniform(4, 10)), validation_split=0.5, epochs=2)


@numeric
def validation_steps_reread_the_start_of_the_dataset_every_epoch(tf, keras):
    return fitted(
        regressor(keras, rate=0.0),
        X,
        Y,
        validation_data=batched(tf, HELD_OUT, 3).repeat(),
        validation_steps=2,
        epochs=3,
    )


@numeric
def validation_steps_without_validation_data_are_ignored(keras):
    return fitted(regressor(keras), X, Y, validation_steps=2)


@case
def validation_batch_size_falls_back_to_batch_size_then_32(tf, keras):
    def batches(*data, **options):
        trace = recorder(keras, ["test_batch_end"])
        fitted(regressor(keras), *data, validation_data=regression(40), callbacks=[trace], **options)
        return len(trace.calls)

    return (
        batches(X, Y, batch_size=8, validation_batch_size=3),
        batches(X, Y, batch_size=8),
        batches(batched(tf, (X, Y))),
    )


@numeric
def validation_freq_as_a_number_validates_every_nth_epoch(keras):
    trace = recorder(keras, ["epoch_end"])
    result = fitted(regressor(keras), X, Y, validation_data=HELD_OUT, validation_freq=2, epochs=5, callbacks=[trace])
    return result, trace.calls


@numeric
def validation_freq_as_a_list_counts_epochs_from_one(keras):
    trace = recorder(keras, ["epoch_end"])
    result = fitted(
        regressor(keras), X, Y, validation_data=HELD_OUT, validation_freq=[1, 4], epochs=5, callbacks=[trace]
    )
    return result, trace.calls


# Epochs and steps


@numeric
def initial_epoch_resumes_the_count_and_the_optimizer_but_not_the_history(keras):
    model = regressor(keras, optimizer=keras.optimizers.Adam(0.02))
    return fitted(model, X, Y, batch_size=8, epochs=2), fitted(model, X, Y, batch_size=8, initial_epoch=2, epochs=5)


@numeric
def no_epochs_left_trains_nothing(keras):
    trace = recorder(keras)
    return fitted(regressor(keras), X, Y, initial_epoch=3, epochs=3, callbacks=[trace]), trace.calls


@numeric
def steps_per_epoch_continue_through_finite_data_then_start_over(tf, keras):
    def run(*data, **options):
        trace = recorder(keras, ["train_batch_end", "epoch_end"])
        return fitted(regressor(keras), *data, steps_per_epoch=2, epochs=4, callbacks=[trace], **options), trace.calls

    return run(X, Y, batch_size=4), run(batched(tf, (X, Y))), run(hide_length(batched(tf, (X, Y))))


@numeric
def steps_per_epoch_set_the_batch_size_of_arrays(keras):
    return fitted(regressor(keras), X, Y, steps_per_epoch=3, epochs=2)


@numeric
def running_out_of_data_ends_the_epoch_but_not_the_training(tf, keras):
    model = regressor(keras)
    return fitted(model, batched(tf, (X, Y)), steps_per_epoch=7, epochs=3), int(model.optimizer.iterations)


@numeric
def steps_per_execution_never_change_the_result(tf, keras):
    def run(count):
        model = regressor(keras, optimizer=keras.optimizers.Adam(0.01), metrics=["mae"], steps_per_execution=count)
        data = batched(tf, regression(139), 2)
        return fitted(model, data, epochs=2), int(model.optimizer.iterations), model.evaluate(data, verbose=0)

    return {count: run(count) for count in (1, 3, 32, 33, 100)}


@numeric
def compiling_again_without_a_loss_keeps_the_old_one_and_picks_rmsprop(tf, keras):
    model = keras.Sequential([keras.layers.Dense(4, activation="relu", input_shape=(3,)), keras.layers.Dense(1)])
    compiled(keras, seeded(model), "mae", "adam").compile(steps_per_execution=33)
    return fitted(model, batched(tf, regression(70), 2), epochs=2)


@case
def steps_per_execution_call_batch_hooks_once_per_group(keras):
    trace = recorder(keras)
    fitted(regressor(keras, steps_per_execution=3), X[:18], Y[:18], batch_size=3, callbacks=[trace])
    return trace.calls


@case
def verbose_zero_is_silent_and_the_others_show_the_logs(keras):
    def printed(verbose):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            regressor(keras).fit(X, Y, epochs=2, validation_data=HELD_OUT, verbose=verbose)
        return out.getvalue()

    return printed(0), ["val_loss" in printed(verbose) for verbose in (1, 2, "auto")]


# Callback hooks


@case
def hooks_of_fit_come_in_order(keras):
    trace = recorder(keras)
    fitted(regressor(keras, metrics=["mae"]), X, Y, batch_size=8, epochs=2, validation_data=HELD_OUT, callbacks=[trace])
    return trace.calls


@case
def hooks_of_evaluate_and_predict_come_in_order(keras):
    model, trace = regressor(keras, metrics=["mae"]), recorder(keras)
    model.evaluate(X, Y, batch_size=8, verbose=0, callbacks=[trace])
    model.predict(X, batch_size=8, verbose=0, callbacks=[trace])
    return trace.calls


@case
def callbacks_see_the_model_and_the_plan(tf, keras):
    def plan(*data, **options):
        model, callback = regressor(keras), keras.callbacks.Callback()
        history = model.fit(*data, epochs=2, shuffle=False, verbose=0, callbacks=[callback], **options)
        return callback.model is model, model.history is history, callback.params["epochs"], callback.params["steps"]

    data = batched(tf, (X, Y))
    return plan(X, Y, batch_size=8), plan(data), plan(hide_length(data)), plan(data.repeat(), steps_per_epoch=3)


@numeric
def lambda_callback_sees_running_means_that_reset_each_epoch(keras):
    seen = []
    callback = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda batch, logs: seen.append([batch, floats(logs)]),
        on_train_end=lambda logs: seen.append(floats(logs)),
    )
    fitted(regressor(keras, metrics=["mae"]), X, Y, batch_size=8, epochs=2, callbacks=[callback])
    return seen


@numeric
def stop_training_mid_epoch_still_validates_and_closes_the_epoch(keras):
    class Stop(keras.callbacks.Callback):
        def on_train_batch_end(self, batch, logs=None):
            self.model.stop_training = batch == 1

    model, trace = regressor(keras), recorder(keras)
    stopped = fitted(model, X, Y, batch_size=4, epochs=3, validation_data=HELD_OUT, callbacks=[Stop(), trace])
    return stopped, trace.calls, fitted(model, X, Y, batch_size=4, epochs=2)


@case
def exception_in_a_callback_leaves_fit_at_once(keras):
    model, trace = regressor(keras), recorder(keras)
    with contextlib.suppress(PowerCut):
        fitted(model, X, Y, batch_size=4, callbacks=[trace, power_cut(keras, 2)])
    return trace.calls, int(model.optimizer.iterations)


# Built-in callbacks


@numeric
def early_stopping_restores_the_best_weights(keras):
    stop = keras.callbacks.EarlyStopping(patience=2, restore_best_weights=True)
    result = fitted(regressor(keras), X, Y, batch_size=8, epochs=9, validation_data=(X, -Y), callbacks=[stop])
    return result, stop.stopped_epoch, stop.best_epoch


@numeric
def early_stopping_ignores_gains_below_min_delta(keras):
    score = scripted(keras, "score", [0.1, 0.3, 0.32, 0.5, 0.53, 0.54, 0.9, 1.0])
    stop = keras.callbacks.EarlyStopping("score", mode="max", min_delta=0.05, patience=2)
    return fitted(regressor(keras), X, Y, epochs=8, callbacks=[score, stop])


@numeric
def model_checkpoint_keeps_only_the_best(keras):
    score = scripted(keras, "score", [5.0, 2.0, 3.0, 2.5])
    keep = keras.callbacks.ModelCheckpoint("m.keras", monitor="score", mode="min", save_best_only=True)
    fitted(regressor(keras), X, Y, epochs=4, callbacks=[score, keep])
    return keras.models.load_model("m.keras").get_weights()


@numeric
def model_checkpoint_fills_the_epoch_into_the_name(keras):
    keep = keras.callbacks.ModelCheckpoint("e{epoch:02d}.weights.h5", save_weights_only=True)
    fitted(regressor(keras), X, Y, epochs=3, callbacks=[keep])
    model = mlp(keras)
    model.load_weights("e02.weights.h5")
    return sorted(os.listdir()), model.get_weights()


@numeric
def learning_rate_scheduler_sets_and_logs_the_rate(keras):
    halve = keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate if epoch < 2 else rate / 2)
    return fitted(regressor(keras, rate=0.1), X, Y, batch_size=8, epochs=4, callbacks=[halve])


@numeric
def reduce_lr_on_plateau_obeys_patience_cooldown_and_floor(keras):
    score = scripted(keras, "score", [3.0] + [2.0] * 11)
    reduce = keras.callbacks.ReduceLROnPlateau("score", mode="min", factor=0.5, patience=2, cooldown=2, min_lr=0.02)
    return fitted(regressor(keras, rate=0.1), X, Y, epochs=12, callbacks=[score, reduce])


@numeric
def csv_logger_writes_a_row_per_epoch_and_can_append(keras):
    model = regressor(keras, metrics=["mae"])
    for start in (0, 2):
        log = keras.callbacks.CSVLogger("log.csv", append=start > 0)
        fitted(model, X, Y, initial_epoch=start, epochs=start + 2, validation_data=HELD_OUT, callbacks=[log])
    with open("log.csv", newline="") as file:
        header, *rows = csv.reader(file)
    return header, [[float(cell) for cell in row] for row in rows]


@case
def terminate_on_nan_stops_after_the_bad_batch(keras):
    y, trace = Y.copy(), recorder(keras, ["train_batch_end", "epoch_end", "train_end"])
    y[9] = np.nan
    result = fitted(regressor(keras), X, y, batch_size=4, epochs=3, callbacks=[keras.callbacks.TerminateOnNaN(), trace])
    return result["history"], trace.calls


@numeric
def backup_and_restore_resumes_from_the_last_whole_epoch(keras):
    def run(*extra):
        model = regressor(keras, optimizer=keras.optimizers.Adam(0.02))
        return fitted(model, X, Y, batch_size=4, epochs=4, callbacks=[keras.callbacks.BackupAndRestore("b"), *extra])

    with contextlib.suppress(PowerCut):
        run(power_cut(keras, 12))
    return {"resumed": run(), "afresh": run()}


# evaluate, predict and single batches


@numeric
def evaluate_returns_a_number_a_list_or_a_dict(keras):
    model = regressor(keras, metrics=["mse", "mae"])
    return (
        regressor(keras).evaluate(X, Y, verbose=0),
        model.evaluate(X, Y, batch_size=9, verbose=0),
        model.evaluate(X, Y, sample_weight=uniform(3, 20), verbose=0, return_dict=True),
    )


@numeric
def evaluate_reads_datasets_and_generators_up_to_steps(tf, keras):
    model, data = regressor(keras), batched(tf, (X, Y), 6)
    sources = [(data, None), (data, 2), (data, 9), (hide_length(data), None), (data.repeat(), 5), (chunks(X, Y), None)]
    return [model.evaluate(source, steps=steps, verbose=0) for source, steps in sources]


@numeric
def evaluate_lists_total_then_output_losses_then_metrics(keras):
    model = compiled(keras, two_heads(keras), HEAD_LOSSES, loss_weights=[0.5, 2.0], metrics=[[], ["accuracy"]])
    return model.evaluate(X, [Y, CLASSES], verbose=0)


@numeric
def predict_needs_no_compile_and_keeps_the_partial_batch(keras):
    result = mlp(keras, 2).predict(X, batch_size=9, verbose=0)
    return isinstance(result, np.ndarray), result


@numeric
def predict_reads_datasets_and_generators_up_to_steps_and_ignores_labels(tf, keras):
    model, data = mlp(keras), batched(tf, (X, Y), 6)
    sources = [(batched(tf, X, 6), None), (hide_length(data), None), (data.repeat(), 5), (chunks(X, Y), None)]
    return [model.predict(source, steps=steps, verbose=0) for source, steps in sources]


@numeric
def predict_keeps_the_structure_of_the_outputs(keras):
    return [two_heads(keras, as_dict).predict(X[:7], batch_size=3, verbose=0) for as_dict in (False, True)]


@numeric
def train_on_batch_reports_that_batch_before_the_update(keras):
    model = classifier(keras, metrics=["accuracy"])
    return (
        model.train_on_batch(POINTS[:8], CLASSES[:8]),
        model.train_on_batch(POINTS[8:], CLASSES[8:], sample_weight=uniform(3, 12)),
        model.train_on_batch(POINTS, CLASSES, class_weight={0: 3.0}, return_dict=True),
        model.get_weights(),
    )


@numeric
def test_and_predict_on_batch_leave_the_weights_alone(keras):
    model = regressor(keras)
    return (
        model.test_on_batch(X[:8], Y[:8]),
        model.test_on_batch(X[8:], Y[8:], return_dict=True),
        model.predict_on_batch(X[:3]),
        model.get_weights(),
    )


# Misuse


@case(raises=True, mentions=("validation_split", "dataset"))
def validation_split_of_a_dataset_is_refused(tf, keras):
    fitted(regressor(keras), batched(tf, (X, Y)), validation_split=0.2)


@case(raises=True, mentions=("validation_split", "0.99"))
def validation_split_leaving_nothing_to_train_on_is_refused(keras):
    fitted(regressor(keras), X, Y, validation_split=0.99)


@case(raises=True, mentions=("dataset",))
def separate_labels_beside_a_dataset_are_refused(tf, keras):
    fitted(regressor(keras), batched(tf, X), Y)


@case(raises=True, mentions=("20", "17"))
def inputs_and_labels_of_different_lengths_are_refused(keras):
    fitted(regressor(keras), X, Y[:17])


@case(raises=True, mentions=("compile",))
def fit_before_compile_is_refused(keras):
    fitted(mlp(keras), X, Y)


@case(raises=True, mentions=("label",))
def dataset_without_labels_is_refused_when_the_loss_needs_them(tf, keras):
    fitted(regressor(keras), batched(tf, X))


@case(raises=True, mentions=("class_weight", "sample_weight"))
def class_weight_beside_sample_weight_is_refused(keras):
    fitted(classifier(keras), POINTS, CLASSES, class_weight={0: 2.0}, sample_weight=uniform(3, 20))


@case(raises=True, mentions=("label", "47"))
def class_label_out_of_range_is_refused(keras):
    fitted(classifier(keras), POINTS[:3], np.array([0, 47, 1]))


@case(raises=True, mentions=("embedding", "47"))
def embedding_index_out_of_range_is_refused(keras):
    layers = keras.layers.Embedding(10, 2), keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1)
    fitted(compiled(keras, stack(keras, (2,), *layers, dtype="int32")), np.array([[1, 2], [47, 3]]), Y[:2])


@case(raises=True, mentions=("shape",))
def rows_of_the_wrong_width_are_refused(keras):
    fitted(regressor(keras), normal(1, 20, 5), Y)


# Where TensorFlow goes wrong


@case(raises=True, mentions=("steps_per_epoch",), beyond="it never returns")
def infinite_dataset_with_nothing_to_stop_it_is_refused(tf, keras):
    fitted(regressor(keras), batched(tf, (X, Y)).repeat())


@case(raises=True, mentions=("validation_steps",), beyond="it never returns")
def infinite_validation_data_without_steps_is_refused(tf, keras):
    fitted(regressor(keras), X, Y, validation_data=batched(tf, HELD_OUT).repeat())


@case(raises=True, mentions=("steps",), beyond="it never returns")
def evaluating_an_infinite_dataset_without_steps_is_refused(tf, keras):
    regressor(keras).evaluate(batched(tf, (X, Y)).repeat(), verbose=0)


@case(beyond="it rounds the requested steps up to a multiple of steps_per_execution")
def steps_per_execution_do_not_overshoot_the_requested_steps(tf, keras):
    data = batched(tf, (X, Y)).repeat()
    model, twin = regressor(keras, steps_per_execution=3), regressor(keras)
    for each in (model, twin):
        fitted(each, data, steps_per_epoch=4, epochs=2)
    assert int(model.optimizer.iterations) == 8
    assert_same_weights(model, twin)
    assert np.isclose(model.evaluate(data, steps=2, verbose=0), twin.evaluate(data, steps=2, verbose=0), rtol=1e-4)
    assert len(model.predict(data, steps=4, verbose=0)) == 16


@case(beyond="finding the end of the data counts as an optimizer step, which shifts Adam and every schedule")
def unknown_length_trains_exactly_like_known_length(tf, keras):
    model, twin = (regressor(keras, optimizer=keras.optimizers.Adam(0.02)) for _ in range(2))
    fitted(model, hide_length(batched(tf, (X, Y))), epochs=3)
    fitted(twin, batched(tf, (X, Y)), epochs=3)
    assert int(model.optimizer.iterations) == 15
    assert_same_weights(model, twin)


@case(beyond="when the data ends with an epoch, the next epoch is empty and reports a loss of 0")
def data_of_unknown_length_ending_with_the_epoch_starts_over(tf, keras):
    data = batched(tf, (X, Y))
    got, want = (fitted(regressor(keras), d, steps_per_epoch=5, epochs=4) for d in (hide_length(data), data))
    np.testing.assert_allclose(got["history"]["loss"], want["history"]["loss"], rtol=1e-4)


@case(beyond="it caps later epochs near the first one's length and drops the rest unannounced")
def later_epochs_may_be_longer_than_the_first(tf, keras):
    rows, trace = [8], recorder(keras, ["train_batch_end"])
    signature = (tf.TensorSpec((None, 3), tf.float32), tf.TensorSpec((None, 1), tf.float32))
    data = tf.data.Dataset.from_generator(lambda: chunks(X[: rows[-1]], Y[: rows[-1]]), output_signature=signature)
    grow = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: rows.append(20))
    fitted(regressor(keras), data, epochs=3, callbacks=[grow, trace])
    assert len(trace.calls) == 2 + 5 + 5


@case(beyond="it replays a spent generator's first two batches in every later epoch")
def spent_generator_is_not_replayed(keras):
    model, twin = regressor(keras), regressor(keras)
    fitted(model, chunks(X, Y), epochs=3)
    fitted(twin, X, Y, batch_size=4)
    assert_same_weights(model, twin)


@case(beyond="it fixes every dimension on which a generator's first two batches agree")
def generator_batches_may_change_length_at_any_step(keras):
    data = [(normal(i, 2, length, 3), normal(i, 2, 1)) for i, length in enumerate([4, 4, 6, 3])]
    model, twin = (
        compiled(keras, stack(keras, (None, 3), keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(1)))
        for _ in range(2)
    )
    fitted(model, (batch for batch in data))
    for x, y in data:
        twin.train_on_batch(x, y)
    assert_same_weights(model, twin)


@case(beyond="per-output losses ignore batch sizes, so with a partial batch they do not add up to the total")
def output_losses_add_up_to_the_total(keras):
    model = compiled(keras, two_heads(keras), HEAD_LOSSES)
    logs = model.evaluate(X, [Y, CLASSES], batch_size=19, verbose=0, return_dict=True)
    assert np.isclose(logs["size_loss"] + logs["kind_loss"], logs["loss"], rtol=1e-4)


@case(beyond="it squares and clips each use of a repeated token separately, so frequent tokens move too far")
def embedding_trains_exactly_like_dense_on_one_hot_rows(keras):
    layers, tokens = keras.layers, np.array([[1, 1, 2], [2, 1, 1], [3, 3, 3], [3, 4, 3], [4, 4, 0]])
    for optimizer in (lambda: keras.optimizers.Adam(0.05), lambda: keras.optimizers.SGD(0.1, global_clipnorm=0.1)):
        model = stack(keras, (3,), layers.Embedding(5, 2), layers.Flatten(), layers.Dense(1), dtype="int32")
        twin = stack(keras, (3, 5), layers.Dense(2, use_bias=False), layers.Flatten(), layers.Dense(1))
        fitted(compiled(keras, model, optimizer=optimizer()), tokens, Y[:5], batch_size=2)
        fitted(compiled(keras, twin, optimizer=optimizer()), one_hot(tokens, 5), Y[:5], batch_size=2)
        assert_same_weights(model, twin)
