import numpy as np

from nucalib.study.running.batch_plan import plan_batches


def test_any_growth_covers_each_replicate_once_and_redoes_none():
    rng = np.random.default_rng(0)
    for _ in range(300):
        done, replicates = [], 0
        for _ in range(4):
            before, replicates, size = (
                replicates,
                replicates + rng.integers(60),
                rng.integers(1, 40),
            )
            plan = plan_batches(replicates, size, done)
            assert [number for batch in plan for number in batch] == list(range(replicates))
            new = [batch for batch in plan if batch not in done]
            assert sum(map(len, new)) == replicates - before
            assert max(map(len, new), default=0) <= size
            done += new
            assert plan_batches(replicates, size, done) == plan


def test_stages_share_batches():
    few, many = (plan_batches(n, 50, cuts=[30, 120]) for n in (30, 120))
    assert few == many[:1] == [range(30)]
