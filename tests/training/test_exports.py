import csv
from pathlib import Path

from edge.training.exports import overlay_paths, write_csv


def test_a_table_has_a_column_a_value_and_text_stays_text(tmp_path):
    rows = [
        {"file": "=1+1.jpg", "passing_pct": None},
        {"file": "é.jpg", "skew": -1.5, "passing_pct": {"8": 40.0}},
    ]
    write_csv(tmp_path / "out.csv", rows)
    assert list(csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())) == [
        ["file", "skew", "passing_pct_8"],
        ["'=1+1.jpg", "", ""],
        ["é.jpg", "-1.5", "40.0"],
    ]


def test_overlays_stay_in_their_folder_and_never_share_a_name():
    assert overlay_paths(Path("out"), ["../a.png"]) == [Path("out/a.overlay.jpg")]
    assert len(set(overlay_paths(Path("out"), ["monday/a.png", "friday\\a.jpg"]))) == 2
