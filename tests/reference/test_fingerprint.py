import numpy as np
import pytest

from harness.reference.fingerprint import fingerprint64

# FarmHash's own fingerprints of the bytes 200, 199, 198 and so on, at both ends of each class of length.
KNOWN = {
    0: 0x9AE16A3B2F90404F,
    1: 0x9F7A288C6979DABE,
    2: 0xA5C067B2396EDDD7,
    3: 0x32FA6131AA3FE2FF,
    4: 0xDD2655E078B33401,
    7: 0x745CC2DFBBBC3B0E,
    8: 0x46F34788A49E53E0,
    16: 0x90D4117CBFF8F970,
    17: 0x7D7D4160759AD576,
    32: 0x9006D4385347FD0C,
    33: 0x6B7D548E01DD6AA0,
    64: 0xBFE431603AD2CD83,
    65: 0xBEBABB95FFB3A818,
    128: 0x009AB5CCA9572F9B,
    129: 0x6E80843CF1A6A8D2,
}


@pytest.mark.parametrize("length", KNOWN)
def test_known_fingerprints(length):
    key = (200 - np.arange(length)).astype(np.uint8)
    assert fingerprint64(key[None]).tolist() == [KNOWN[length]]


@pytest.mark.parametrize("length", KNOWN)
def test_keys_hash_together_as_they_do_alone(length):
    keys = np.random.default_rng(length).integers(0, 256, (4, length), np.uint8)
    assert fingerprint64(keys).tolist() == [fingerprint64(key[None]).item() for key in keys]


@pytest.mark.parametrize("length", [n for n in KNOWN if n])
def test_every_byte_counts(length):
    keys = np.vstack([np.zeros(length, np.uint8), np.eye(length, dtype=np.uint8)])
    assert len(set(fingerprint64(keys).tolist())) == length + 1
