from types import SimpleNamespace

from transformers import TrainerState

from foreclick.training import monitor


def test_the_time_left_is_told_after_the_first_steps_and_then_hourly(monkeypatch, caplog):
    caplog.set_level("INFO", "foreclick")
    clock = iter([0, *range(5000, 9000, 180)])  # The first step is slow, and each other takes three minutes.
    monkeypatch.setattr(monitor, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    watcher = monitor.Monitor(SimpleNamespace(extend_curve=lambda point: None), "grpo")
    state = TrainerState(global_step=827, max_steps=4830)
    watcher.on_train_begin(None, state, None)
    for state.global_step in range(828, 851):
        watcher.on_log(None, state, None, logs={"loss": 1.0})
    watcher.on_train_end(None, state, None)
    assert caplog.messages == [
        "grpo: about 200 hours left (4,000 steps of 180.0 seconds).",
        "grpo: about 199 hours left (3,980 steps of 180.0 seconds).",
    ]
