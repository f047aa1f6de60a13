import json

from ccsbench_baselines.remote.job_spec import TrainingJob, TrainingPlan


def test_read_plan_without_objective(tmp_path):
    job = {
        "entry": "grace (own)",
        "model": "grace",
        "edition": "core",
        "splits": ["scaffold"],
        "settings": {},
    }
    stored = {
        "format": "ccsbench-gpu-plan",
        "format_version": 1,
        "jobs": [job],
        "pretraining": {"epochs": 16},
    }
    (tmp_path / "plan.json").write_text(json.dumps(stored))
    expected = TrainingPlan([TrainingJob(**job)], {"epochs": 16, "objective": "denoising"})
    assert TrainingPlan.read(tmp_path) == expected
