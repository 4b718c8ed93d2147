import pytest
from hypothesis import given
from hypothesis import strategies as st

from radarmotion.core.errors import DataError
from radarmotion.core.timeline import Event
from radarmotion.events.labels import Labels, read_labels, write_labels

EVENTS = (Event(0.5, 2.0, "walk"), Event(62.25, 63.0, "stand up"))


def read(tmp_path, text):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    return read_labels(tmp_path / "labels.txt")


@pytest.mark.parametrize(
    "text",
    [
        "start_s,end_s,label\n0.5,2,walk\n62.25,63,stand up\n",
        "Take 4\n\nLabel;Start (s);End (s)\nstand up;62,25;63\nwalk;0,5;2\n",
        "start,duration,activity\n0:00.5,1.5 s,walk\n0:01:02.25,0.75,stand up\n",
        "start_ms,end_ms,label\n500,2000,walk\n62250,63000,stand up\n",
        "0.500000\t2.000000\twalk\r\n\\\t100.0\t900.0\r\n62.250000\t63.000000\tstand up\r\n",
        "0,500000\t2,000000\twalk\n62,250000\t63,000000\tstand up\n",
        "0.5 2 walk\n62.25  63 stand up\n",
        "0.5,2,walk\n62.25,63,stand up\n",
    ],
)
def test_every_form_gives_the_same_events(tmp_path, text):
    assert read(tmp_path, text) == Labels(EVENTS, ("walk", "stand up"))


@pytest.mark.parametrize(
    "text",
    [
        "label\nwalk\nstand up\n",
        "walk\n\nstand up\n",
        "walk, stand up",
        "walk -> stand up",
        "1.0\t1.0\twalk\n2.0\t2.0\tstand up\n",
    ],
)
def test_order_alone(tmp_path, text):
    assert read(tmp_path, text) == Labels(None, ("walk", "stand up"))


@pytest.mark.parametrize("text", ["", "start_s,end_s,label\n"])
def test_no_events_is_all_idle(tmp_path, text):
    assert read(tmp_path, text) == Labels((), ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start_s,end_s,label\n3,2,walk\n", "line 2: the event ends at 2 s"),
        ("start_s,end_s,label\n1,,walk\n", "no end"),
        ("start_s,end_s,label\n-1,2,walk\n", "'-1'"),
        ("start_s,end_s,label\n0,5,2,0,walk\n", "decimal comma"),
        ("0,5,2,walk\n", "decimal comma"),
        ("start_frame,end_frame,label\n10,20,walk\n", "start in seconds"),
        ("start_frame,end_frame,what\n1,2,walk\n", "Expected labels"),
        ("#REF!\t2\twalk\n3\t4\trun\n", "#REF!"),
        ('start_s,end_s,label\n0.5,"1,200",walk\n', "thousands"),
        ("1\t2\t\n", "no label"),
        ("1\t2\twalk\nx\t4\trun\n", "line 2"),
        ("x\t2\twalk\n3\t4\trun\n", "Expected labels"),
        ("1\t2\twalk\n3\t3\trun\n", "no length"),
    ],
)
def test_a_faulty_file_names_the_cause(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


def test_written_files(tmp_path):
    write_labels(tmp_path / "a.txt", EVENTS, scores=False)
    write_labels(tmp_path / "a.csv", [Event(1, 2, "=walk", 0.75)])
    assert (tmp_path / "a.txt").read_text() == (
        "0.500000\t2.000000\twalk\n62.250000\t63.000000\tstand up\n"
    )
    assert (tmp_path / "a.csv").read_text() == "start_s,end_s,label,score\n1,2,'=walk,0.75\n"
    assert read_labels(tmp_path / "a.csv").events == (Event(1, 2, "=walk", 0.75),)


def test_tracks_are_written_and_read_in_both_forms(tmp_path):
    events = (Event(1, 2, "walk"), Event(1.5, 3, "fall", 1, False, 2, (-0.5, 3.25), "=bed"))
    for name in "a.csv", "a.txt":
        write_labels(tmp_path / name, events, scores=False)
        assert read_labels(tmp_path / name).events == events
    assert (tmp_path / "a.txt").read_text().endswith("3.000000\tfall (track 2)\n")
    assert (tmp_path / "a.csv").read_text() == (
        "start_s,end_s,label,track,x_m,y_m,zone\n1,2,walk,0,,,\n1.5,3,fall,2,-0.5,3.25,'=bed\n"
    )
    fall = read(tmp_path, "Start;End;Label;Track;X (m);Y (m);Zone\n1;2;fall;2;-0,5;3;bed").events[0]
    assert (fall.track, fall.position_m, fall.zone) == (2, (-0.5, 3), "bed")
    assert read(tmp_path, "start,end,label,track\n1,2,walk,left lane").events == events[:1]


def test_a_models_track_is_known_until_audacity_saves_it(tmp_path):
    write_labels(tmp_path / "a.txt", EVENTS)
    labels = read_labels(tmp_path / "a.txt")
    assert (labels.events, labels.is_guessed) == (tuple(EVENTS), True)
    assert not read(tmp_path, "0.500000\t2.000000\twalk\n").is_guessed


def test_a_score_is_not_taken_for_a_missing_label(tmp_path):
    with pytest.raises(DataError, match="Give the columns"):
        read(tmp_path, "start_s,end_s,score\n0,1,0.5\n")


def test_only_a_newer_version_is_refused(tmp_path):
    text = "start_s,end_s,label,format_version,added_later\n0,1,walk,{},x\n"
    assert read(tmp_path, text.format(1)).events == (Event(0, 1, "walk"),)
    with pytest.raises(DataError, match=r"format version 2.*Upgrade"):
        read(tmp_path, text.format(2))


@given(st.sampled_from(["", "start,end,label\n"]), st.text('01.,:;\t\n "\\-ae#', max_size=30))
def test_any_text_is_labels_or_our_error(tmp_path, header, text):
    try:
        labels = read(tmp_path, header + text)
    except DataError:
        return
    assert all(0 <= event.start_s < event.end_s for event in labels.events or ())
