from pathlib import Path

from objectives import Objective
from prior_search import Ranking
from prior_search.cli.summary import print_next_commands, print_ranking
from prior_search.progress import plain_console


def test_next_commands_mean_a_folder_that_has_a_shipped_studys_name(make_trial, capsys):
    ranking = Ranking(Path("quick"), "quick", Objective(), (make_trial(0, {}, 0.5),))
    print_next_commands(plain_console(), ranking)
    text = capsys.readouterr().out
    assert "run ./quick --trials 2" in text
    assert "--study ./quick " in text


def test_the_front_holds_the_trials_that_may_win_and_that_none_dominates(make_trial, capsys):
    scores = [(0.5, 0.1), (0.6, 0.2), (0.5, 0.2), (None, 0), (0.3, 0.0), (0.9, 0.4)]
    trials = tuple(make_trial(number, {}, *pair) for number, pair in enumerate(scores))
    objective = Objective.model_validate({"guardrails": {"max_cal": 0.3}})
    ranking = Ranking(Path("study"), "study", objective, trials, pareto=True)
    assert ranking.to_json()["front"] == [1, 0, 4]
    print_ranking(plain_console(), ranking, top=10)
    assert "Pareto front of the four terms, by J: 1, 0, 4." in capsys.readouterr().out
    assert Ranking(Path("study"), "study", objective, trials[3:4], pareto=True).front == []
