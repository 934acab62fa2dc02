from wsub_allennlp.core.progress import listening, stages, tracked


def test_progress_never_goes_back_though_loops_follow_each_other_or_stop_early():
    heard = []
    with listening(heard.append), stages(1, 2, 1) as next_stage:
        list(tracked("ab"))
        list(tracked("cd"))
        next_stage()
        next(early := tracked("efgh"))
        next(early)
        next_stage()
    assert heard == sorted(heard)
    assert [*dict.fromkeys(heard)] == [0.125, 0.25, 0.375, 0.75, 1]
