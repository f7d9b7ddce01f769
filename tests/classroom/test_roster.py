from pathlib import Path

import pandas as pd

from simlab.classroom.roster import read_roster


def test_rosters_as_registrars_write_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "No;Last name;First name;Student ID;Grade\n1;Müller;A;007;1,3\n\n2;Müller;A;008;\n"
    Path("roster.csv").write_bytes(text.encode("utf-16"))
    assert read_roster("roster.csv") == ["Müller A 007", "Müller A 008"]
    assert read_roster("roster.csv", ["student id"]) == ["007", "008"]
    pd.DataFrame({"id": [20240001, 20240002]}).to_stata("roster.dta", write_index=False)
    assert read_roster("roster.dta") == ["20240001", "20240002"]
