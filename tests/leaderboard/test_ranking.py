import ccsbench
from ccsbench import leaderboard


def test_show_ranks_ties_within_each_track(leaderboard_paths, make_noisy_predictions):
    for seed, (name, noise_percent) in enumerate([("a", 2), ("b", 2), ("ridge", 5)]):
        ccsbench.submit(
            make_noisy_predictions(noise_percent, seed=seed), "random", name=name, **leaderboard_paths
        )
    ccsbench.submit(
        make_noisy_predictions(9), "random", name="outsider", outside_data="METLIN", **leaderboard_paths
    )
    rankings = leaderboard.show("random", **leaderboard_paths).set_index("entry")
    assert rankings["rank"].to_dict() == {"a": 1, "b": 1, "ridge": 3, "outsider": 1}
    assert rankings["ratio_to_ridge"].tolist() == (rankings["mpd"] / rankings["mpd"]["ridge"]).tolist()
