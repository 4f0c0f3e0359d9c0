"""The data service, on a real Dask cluster of processes on loopback. Each case checks itself."""

import concurrent.futures
import contextlib
import importlib
import os
import signal
import time

from _promises import drained, failure, numbered_shards, numbers, promise, read_numbers


@contextlib.contextmanager
def cluster(workers):
    importlib.import_module("feedline.data.experimental.service")  # If that is missing, say so before needing Dask.
    from distributed import Client, LocalCluster

    where = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=workers, threads_per_worker=1, **where) as local, Client(local) as client:
        yield client


def served(tf, dataset, client, mode="distributed_epoch", **options):
    return dataset.apply(tf.data.experimental.service.distribute(mode, client.scheduler.address, **options))


def side_by_side(*readers):
    with concurrent.futures.ThreadPoolExecutor(len(readers)) as pool:
        return list(pool.map(numbers, readers))


@promise
def order_does_not_depend_on_the_number_of_workers(tf):
    files = [os.path.abspath(name) for name in numbered_shards(tf, [900, 0, 40, 2060])]

    def run(workers):
        tf.random.set_seed(1)
        dataset = read_numbers(tf, files).shuffle(64).map(lambda n: n * 100 + tf.random.uniform([], 0, 99, tf.int64))
        with cluster(workers) as client:
            return numbers(served(tf, dataset, client))

    alone = run(1)
    assert sorted(n // 100 for n in alone) == list(range(3000)) and run(3) == alone


@promise
def python_functions_run_on_every_worker(tf):
    def where(x):
        time.sleep(0.005)
        return os.getpid()

    with cluster(2) as client:
        seen = set(numbers(served(tf, tf.data.Dataset.range(800).map(where, native=False), client)))
        assert seen == set(client.run(os.getpid).values())


@promise
def a_killed_worker_loses_and_repeats_nothing(tf):
    def slow(x):
        time.sleep(0.004)
        return x

    with cluster(2) as client:
        iterator = iter(served(tf, tf.data.Dataset.range(1500).map(slow, native=False), client))
        early = [int(next(iterator)) for _ in range(50)]
        os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
        assert sorted(early + numbers(iterator)) == list(range(1500))


@promise
def zipped_sources_stay_aligned(tf):
    pairs = tf.data.Dataset.zip(tf.data.Dataset.range(2000), tf.data.Dataset.range(2000).map(lambda x: -x))
    with cluster(2) as client:
        assert sorted(numbers(served(tf, pairs, client))) == [[n, -n] for n in range(2000)]


@promise
def a_consumer_resumes_on_another_cluster(tf):
    def start(client):
        return iter(served(tf, tf.data.Dataset.range(3000).shuffle(50, seed=1).batch(7), client))

    with cluster(2) as client:
        iterator = start(client)
        next(iterator), next(iterator)
        state, rest = iterator.get_state(), drained(iterator)
    with cluster(1) as client:
        resumed = start(client)
        resumed.set_state(state)
        assert drained(resumed) == rest


@promise
def parallel_epochs_give_one_pass_per_worker(tf):
    with cluster(2) as client:
        passes = numbers(served(tf, tf.data.Dataset.range(50), client, "parallel_epochs"))
    assert sorted(passes) == sorted([*range(50)] * 2)


@promise
def consumers_of_one_job_share_a_pass(tf):
    with cluster(2) as client:
        first, second = side_by_side(*(served(tf, tf.data.Dataset.range(5000), client, job_name="j") for _ in range(2)))
    assert sorted(first + second) == list(range(5000))


@promise
def round_robin_consumers_get_consecutive_elements(tf):
    endless, options = tf.data.Dataset.range(10**9).repeat(), {"job_name": "j", "num_consumers": 3}
    with cluster(2) as client:
        readers = [served(tf, endless, client, "parallel_epochs", consumer_index=i, **options) for i in range(3)]
        rounds = list(zip(*side_by_side(*(reader.take(40) for reader in readers))))
    assert len(rounds) == 40 and all(a % 3 == 0 and (b, c) == (a + 1, a + 2) for a, b, c in rounds)
    assert len(set(rounds)) >= 20, "a round may come once from each of the two workers, and no more"


@promise
def trainers_share_one_cached_stream(tf):
    service = tf.data.experimental.service
    endless = tf.data.Dataset.range(9).repeat().map(lambda x: time.monotonic_ns(), native=False)
    with cluster(1) as client:

        def trainer(name):
            cache = service.CrossTrainerCache(trainer_id=name)
            return served(tf, endless, client, service.ShardingPolicy.OFF, job_name="j", cross_trainer_cache=cache)

        iterators = [iter(trainer(name)) for name in "ab"]
        first, second = ([int(next(iterator)) for _ in range(30)] for iterator in iterators)
    assert first == second and len(set(first)) == 30


@promise
def a_workers_error_reaches_the_consumer_with_its_line(tf):
    with cluster(1) as client:
        message = failure(lambda: numbers(served(tf, tf.data.Dataset.range(9).map(lambda x: 1 // (x - 5)), client)))
    assert "service.py:" in message and "zero" in message.lower(), message


@promise
def tensorflows_servers_and_registered_datasets_work(tf):
    service = tf.data.experimental.service
    dispatcher = service.DispatchServer()
    worker = service.WorkerServer(service.WorkerConfig(dispatcher_address=dispatcher.target.split("://")[1]))
    dataset = tf.data.Dataset.range(10)
    known_as = service.register_dataset(dispatcher.target, dataset)
    again = service.from_dataset_id("parallel_epochs", dispatcher.target, known_as, element_spec=dataset.element_spec)
    assert numbers(again) == list(range(10))
    worker.stop()
    dispatcher.stop()
