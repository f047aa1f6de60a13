import pytest

from ccsbench import leaderboard
from ccsbench.errors import InputError
from ccsbench.leaderboard.formatting import README_END_MARKER, README_START_MARKER, update_readme


@pytest.mark.slow
def test_update_readme_writes_suite_table(core, tmp_path):
    rankings, readme_path = leaderboard.show("suite", edition=core), tmp_path / "README.md"
    readme_path.write_text(f"Before\n{README_START_MARKER}\nold\n{README_END_MARKER}\nAfter\n")
    with pytest.raises(InputError, match="out of date"):
        update_readme(readme_path, rankings, only_check=True)
    update_readme(readme_path, rankings)
    update_readme(readme_path, rankings, only_check=True)
    text = readme_path.read_text(encoding="utf-8")
    assert text.startswith(f"Before\n{README_START_MARKER}\n**Trained on the split")
    assert text.endswith(f"\n{README_END_MARKER}\nAfter\n")
    assert "Disclosure for ensemble, fast: " in text
    assert f"| ridge | {rankings.set_index('entry')['mpd']['ridge']:.2f} |" in text
    assert "\n| Rank | Entry | Score | 95% interval | Code |\n" in text

    page_path = readme_path.rename(tmp_path / "results.md")
    update_readme(page_path, rankings)
    assert "| 95% interval | cv | scaffold |" in page_path.read_text(encoding="utf-8")
