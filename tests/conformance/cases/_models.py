"""Data, small models and probes shared by the training suites."""

import numpy as np
from harness import case

numeric = case(rtol=1e-3, atol=1e-5)

HOOKS = [
    f"{mode}{level}_{edge}"
    for mode in ("train", "test", "predict")
    for level in ("", "_batch")
    for edge in ("begin", "end")
] + ["epoch_begin", "epoch_end"]


def normal(seed, *shape):
    return np.random.RandomState(seed).standard_normal(shape).astype("float32")


def uniform(seed, *shape):
    return np.random.RandomState(seed).uniform(0.05, 0.95, shape).astype("float32")


def integers(seed, below, *shape):
    return np.random.RandomState(seed).randint(0, below, shape)


def one_hot(labels, classes):
    return np.eye(classes, dtype="float32")[labels]


def regression(rows, seed=1):
    x = normal(seed, rows, 3)
    return x, x[:, :1] - 0.5 * x[:, 1:2] + 0.3 * normal(seed + 100, rows, 1)


def classification(rows, seed=2):
    x = normal(seed, rows, 3)
    return x, (x + 0.7 * normal(seed + 100, rows, 3)).argmax(axis=1)


def sentences(lengths, words=12):
    """Token ids from 1 up, each sentence with a label of 0 or 1."""
    return [(1 + integers(i, words - 1, n), i % 2) for i, n in enumerate(lengths)]


def batched(tf, data, size=4):
    return tf.data.Dataset.from_tensor_slices(data).batch(size)


def hide_length(dataset):
    return dataset.filter(lambda *element: True)


def chunks(x, y, size=4, passes=1):
    for _ in range(passes):
        for at in range(0, len(x), size):
            yield x[at : at + size], y[at : at + size]


def padded(tf, pairs, size):
    signature = (tf.TensorSpec((None,), tf.int64), tf.TensorSpec((), tf.int64))
    return tf.data.Dataset.from_generator(lambda: iter(pairs), output_signature=signature).padded_batch(size)


def seeded(layer, seed=0):
    """Replaces each matrix, and nudges each vector from its constant start (so a variance stays positive)."""

    def fresh(index, old):
        noise = normal(1000 + 100 * seed + index, *old.shape)
        return old + 0.1 * noise if old.ndim < 2 else noise * float(np.prod(old.shape[:-1])) ** -0.5

    layer.set_weights([fresh(i, w) for i, w in enumerate(layer.get_weights())])
    return layer


def stack(keras, shape, *layers, dtype="float32"):
    return seeded(keras.Sequential([keras.Input(shape, dtype=dtype), *layers]))


def compiled(keras, model, loss="mse", optimizer=None, rate=0.05, **options):
    model.compile(optimizer=optimizer or keras.optimizers.SGD(rate), loss=loss, **options)
    return model


def mlp(keras, units=1, activation=None):
    return stack(keras, (3,), keras.layers.Dense(4, activation="tanh"), keras.layers.Dense(units, activation))


def regressor(keras, **options):
    return compiled(keras, mlp(keras), **options)


def classifier(keras, loss="sparse_categorical_crossentropy", **options):
    return compiled(keras, mlp(keras, 3, "softmax"), loss, **options)


def two_heads(keras, as_dict=False):
    inputs = keras.Input((3,))
    trunk = keras.layers.Dense(4, activation="tanh")(inputs)
    size = keras.layers.Dense(1, name="size")(trunk)
    kind = keras.layers.Dense(3, activation="softmax", name="kind")(trunk)
    return seeded(keras.Model(inputs, {"size": size, "kind": kind} if as_dict else [size, kind]))


def floats(logs):
    return {name: float(value) for name, value in logs.items()}


def arrays(values):
    return [np.asarray(value) for value in values]


def fitted(model, *data, **options):
    """Fits in order and in silence; returns the history and the final weights."""
    history = model.fit(*data, shuffle=False, verbose=0, **options)
    curves = {name: [float(v) for v in values] for name, values in history.history.items()}
    return {"epochs": list(history.epoch), "history": curves, "weights": model.get_weights()}


def recorder(keras, hooks=HOOKS):
    """A callback whose `calls` holds one line per hook: its name, its number and its log keys."""
    calls = []

    def plain_hook(name):
        return lambda self, logs=None: calls.append(" ".join([name, *sorted(logs or {})]))

    def numbered_hook(name):
        return lambda self, number, logs=None: calls.append(" ".join([name, str(number), *sorted(logs or {})]))

    methods = {f"on_{h}": (numbered_hook if "batch" in h or "epoch" in h else plain_hook)(h) for h in hooks}
    return type("Recorder", (keras.callbacks.Callback,), {**methods, "calls": calls})()


def scripted(keras, name, values):
    """A callback that adds values[epoch] to each epoch's logs, for later callbacks to monitor."""
    return keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: logs.update({name: values[epoch]}))


class PowerCut(Exception):
    pass


def power_cut(keras, after_batches):
    """A callback that raises PowerCut as the batch after that many is about to start."""
    started = []

    def count(batch, logs):
        started.append(batch)
        if len(started) > after_batches:
            raise PowerCut

    return keras.callbacks.LambdaCallback(on_train_batch_begin=count)


def differentiated(tf, layer, *inputs, call=None, **options):
    """A layer's output, and the gradients of a fixed projection of it: float inputs first, then weights."""
    call = call or layer
    tensors = [tf.constant(x) for x in inputs]
    call(*tensors)
    seeded(layer)
    watched = [t for t, x in zip(tensors, inputs) if x.dtype.kind == "f"]
    with tf.GradientTape() as tape:
        for tensor in watched:
            tape.watch(tensor)
        output = call(*tensors, **options)
        projection = tf.reduce_sum(output * normal(77, *output.shape))
    gradients = tape.gradient(projection, watched + list(layer.trainable_weights))
    return {"output": np.asarray(output), "gradients": arrays(tf.convert_to_tensor(g) for g in gradients)}


def loss_and_slope(tf, loss, truth, guess, **options):
    guess = tf.constant(guess)
    with tf.GradientTape() as tape:
        tape.watch(guess)
        value = loss(truth, guess, **options)
    return {"value": np.asarray(value), "slope": np.asarray(tape.gradient(value, guess))}


def running(metric, *columns, size=5):
    """A metric's result after each batch of the columns."""
    results = []
    for at in range(0, len(columns[0]), size):
        metric.update_state(*(column[at : at + size] for column in columns))
        results.append(float(metric.result()))
    return results


def assert_same_weights(model, twin):
    for got, want in zip(model.get_weights(), twin.get_weights(), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-6)
