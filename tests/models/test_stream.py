import numba
import numpy as np

from phaseline.models.stream import WIDTH, fill_from_streams, new_stream, new_streams, random_words


def test_a_stream_gives_the_numbers_of_numpys_generator():
    seed = np.random.SeedSequence(5)
    expected = np.random.SFC64(seed).random_raw(1000).astype(np.uint32)
    assert np.array_equal(random_words(new_stream(seed), 1000), expected)


def test_streams_side_by_side_each_give_the_numbers_of_numpys_generator():
    streams = new_streams(np.random.SeedSequence(5))
    expected = []
    for state in streams.T:
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": state.copy()}}
        expected.append(generator.random_raw(3))
    bits = np.empty(3 * WIDTH, np.uint64)
    numba.njit(lambda streams, bits: fill_from_streams(streams, bits, len(bits)))(streams, bits)
    assert np.array_equal(bits.reshape(3, WIDTH).T, expected)
    assert len(set(bits)) == len(bits)
