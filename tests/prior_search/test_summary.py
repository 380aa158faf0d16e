from pathlib import Path

from objectives import Objective
from prior_search import Ranking
from prior_search.progress import plain_console
from prior_search.summary import print_next_commands


def test_next_commands_mean_a_folder_that_has_a_shipped_studys_name(make_trial, capsys):
    ranking = Ranking(Path("quick"), "quick", Objective(), (make_trial(0, {}, 0.5),))
    print_next_commands(plain_console(), ranking)
    text = capsys.readouterr().out
    assert "run ./quick --trials 2" in text
    assert "--study ./quick " in text
