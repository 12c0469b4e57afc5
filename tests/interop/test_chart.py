from bench.chart import CHART, PAGE, bars_in, draw


def test_the_chart_shows_the_published_figures():
    bars = list(bars_in(PAGE.read_text()))
    assert len(bars) > 20
    assert CHART.read_text() == draw(bars)


def test_the_page_says_which_goals_are_missed():
    for row in PAGE.read_text().splitlines():
        for bar in bars_in(row):
            assert bar.is_missed == ("missed" in row and "; again" not in row), row
