import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.core.errors import DataError
from radarmotion.sources.axes_file import AxesDescription


def test_keys_and_values_as_people_type_them():
    typed = '{"Dims": "Doppler, Time", "timeStepS": "0,05", "scale": " dB", "note": [1], "x": null}'
    assert AxesDescription.parse(typed, "a") == AxesDescription(
        dims=("velocity", "time"), time_step_s=0.05, scale="db"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"time_step": 0.05}', "Did you mean 'time_step_s'"),
        ('{"time_step_ms": 50}', "Did you mean 'time_step_s'"),
        ('{"duration_s": -1}', "duration_s to be a number"),
        ('{"duration_s": NaN}', "duration_s to be a number"),
        ('{"duration_s": 1, "duration_s": 2}', "two values"),
        ('{"dims": ["velocity", "angle"]}', "time, velocity and range"),
        ('{"scale": "linear"}', "db, magnitude, power"),
        ("[]", "Expected an object"),
        ("{", "line 1"),
    ],
)
def test_a_faulty_file_names_the_cause(text, message):
    with pytest.raises(DataError, match=message):
        AxesDescription.parse(text, "axes.json")


VALUES = st.floats() | st.sampled_from([None, True, 7, 8, 10**400, "", "last", [], [[]], {"a": 1}])


@given(st.dictionaries(st.sampled_from(list(vars(AxesDescription()))), VALUES, max_size=3))
def test_any_json_gives_axes_or_our_error(keys):
    try:
        axes = AxesDescription.parse(json.dumps(keys), "a").axes({"velocity": 8, "time": 30}, "b")
    except DataError:
        return
    assert 0 <= axes.zero_velocity_index < 8
