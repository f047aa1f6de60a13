import pytest

from ccsbench import leaderboard


def test_published_scores_tool_predictions(core, raw_dir):
    table = leaderboard.published(edition=core, raw_dir=raw_dir)
    tools = table[table["origin"] == "published_predictions"].set_index("name")
    assert len(tools) == 9
    actual = tools["mpd"][["SigmaCCS2", "GraphCCS", "CCSbase"]].tolist()
    assert actual == pytest.approx([1.87, 2.06, 2.62], abs=0.03)
    assert tools["coverage"]["DarkChem"] < tools["coverage"]["GraphCCS"] < 1
