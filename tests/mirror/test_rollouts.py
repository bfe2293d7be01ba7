import asyncio

from foreclick import Store
from foreclick.trl import environment_factory, make_rows


def test_a_mirrors_store_gives_rows_whose_rollouts_are_graded_apart(made):
    tasks, folder = made.folder / "tasks.jsonl", made.folder / "store"
    with Store(folder) as store:
        passed = [
            (e.task.id, store.trajectory(e.trajectory_id).steps) for e in store.episodes() if e.grade.passed
        ]
    task, steps = max(passed, key=lambda each: len(each[1]))
    [row] = make_rows(tasks, only=[task], store=folder, last=1)
    with environment_factory(tasks) as factory:
        solver, idler = factory(), factory()
        assert row["actions"] and solver.reset(**row) == idler.reset(**row)
        for step in steps[len(row["actions"]) :]:
            asyncio.run(solver.act(str(step.action)))
        assert (solver.get_reward(), idler.get_reward()) == (1, 0)
