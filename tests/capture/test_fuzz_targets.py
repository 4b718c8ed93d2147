"""The fuzzer's targets, on seeded changes to their seeds."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.targets import TARGETS

ODD_VALUES = [b"", b"0", b"-1", b"3", b"1e300", b"1e-300", b"nan", b"9" * 30, b"[]", b"null", b"\0"]
CHANGES = st.lists(
    st.tuples(st.integers(0, 9999), st.sampled_from(ODD_VALUES) | st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_are_valid(name, tmp_path):
    for seed in TARGETS[name].seed_bytes:
        TARGETS[name].parse(seed, tmp_path)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=40)
@given(choice=st.integers(0, 4), changes=CHANGES)
def test_changed_seeds_give_a_result_or_our_own_error(name, choice, changes, tmp_path):
    seeds = TARGETS[name].seed_bytes
    pieces = re.split(rb"([\w.]+)", seeds[choice % len(seeds)])
    for place, value in changes:
        pieces[(2 * place + 1) % len(pieces)] = value
    TARGETS[name].run(b"".join(pieces), tmp_path)
