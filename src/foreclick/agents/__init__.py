"""Agents, which choose actions. They meet the browser only through `Context` and `Action`.

A new one is a class with the `Policy` protocol's `act`, as in `baselines.py`, or with a `Proposer`'s
`propose`, as in `linear/` and `llm/`, which `agent.Agent` completes. `rollout/setup.py` names proposers.
"""
