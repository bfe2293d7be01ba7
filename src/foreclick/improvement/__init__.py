"""An agent that gets better by exploring: imitate once, then find tasks, explore, judge and train."""
