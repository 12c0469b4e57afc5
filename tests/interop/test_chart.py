from bench.chart import CHART, PAGE, bars_in, draw


def test_the_chart_shows_the_published_figures():
    bars = bars_in(PAGE.read_text())
    assert len(bars) > 20
    assert [bar.label for bar in bars if bar.is_missed != (bar.speed_up < bar.goal)] == []
    assert CHART.read_text() == draw(bars)
