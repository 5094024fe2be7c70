import numpy as np

from phaseline.models.stream import new_stream, random_words


def test_a_stream_gives_the_numbers_of_numpys_generator():
    seed = np.random.SeedSequence(5)
    expected = np.random.SFC64(seed).random_raw(1000).astype(np.uint32)
    assert np.array_equal(random_words(new_stream(seed), 1000), expected)
