import datetime

from scripts import tour


def test_written_dates_name_their_iso_date():
    for written, iso in tour.date_pairs(200):
        date = datetime.date.fromisoformat(iso)
        assert all(part in written for part in (str(date.year), str(date.day), date.strftime("%b")))


def test_the_tour_translates_writes_a_page_and_trains(tmp_path, monkeypatch, capsys):
    pairs = tour.date_pairs
    monkeypatch.setattr(tour, "date_pairs", lambda count, seed=0: pairs(count // 200, seed))
    assert tour.run(tmp_path / "tour", steps=4) == 0
    out = capsys.readouterr().out
    assert "voiture rouge" in out and "of 5 unseen dates" in out
    assert "voiture" in (tmp_path / "tour" / "attention.html").read_text(encoding="utf-8")
