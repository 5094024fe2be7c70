"""A cache of kernels that cannot be written or read costs a compilation, and nothing else."""

import errno

import numba
import pytest

from phaseline.models.jit import kernel


def fresh_kernel():
    """As a new process would have it."""

    def double(x):
        return 2 * x

    return kernel(double)


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def test_a_kernel_is_loaded_from_the_cache():
    fresh_kernel()(1)
    double = fresh_kernel()
    assert double(2) == 4
    assert double.stats.cache_hits


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_quota_is_no_error(monkeypatch, step):
    def refuse(*_):
        raise OSError(errno.EDQUOT, "Disk quota exceeded")

    with monkeypatch.context() as patch:
        patch.setattr(f"numba.core.caching.IndexDataCacheFile.{step}", refuse)
        assert fresh_kernel()(2) == 4
    assert fresh_kernel()(3) == 6


@pytest.mark.parametrize("size", [0, 40])
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_was_cut_short_is_replaced(tmp_path, pattern, size):
    fresh_kernel()(1)
    (file,) = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:size])
    assert fresh_kernel()(2) == 4
    assert file.stat().st_size > size
