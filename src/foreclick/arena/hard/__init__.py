"""Long tasks, whose facts are spread over many pages and whose constraints interact."""

from foreclick.arena.hard import community, fulfilment, outings, project, trade, travel

_SUBJECTS = (trade, fulfilment, community, outings, project, travel)
TEMPLATES = tuple(each for subject in _SUBJECTS for each in subject.TEMPLATES)
