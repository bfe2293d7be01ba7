"""Long tasks, whose facts are spread over many pages and whose constraints interact."""

from foreclick.arena.hard import community, project, trade, travel

TEMPLATES = tuple(each for subject in (trade, community, project, travel) for each in subject.TEMPLATES)
