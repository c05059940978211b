import numpy as np

from forxa.pretrain.sampling import SequenceSampler


def test_each_epoch_samples_every_token_once(tmp_path):
    np.save(tmp_path / "tokens.npy", np.arange(100, dtype=np.uint16))
    sampler = SequenceSampler(tmp_path / "tokens.npy", 12, seed=1)
    first_epoch, second_epoch = sampler.read_sequences(0, 10), sampler.read_sequences(10, 10)
    assert sorted(first_epoch.flat) == sorted(second_epoch.flat) == list(range(100))
    assert not np.array_equal(first_epoch, second_epoch)
