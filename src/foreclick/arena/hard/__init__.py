"""Long tasks, whose facts are spread over many pages and whose constraints interact."""

from foreclick.arena.hard import community, fulfilment, magazine, outings, project, staff, trade, travel

_SUBJECTS = (trade, fulfilment, community, outings, project, staff, magazine, travel)
TEMPLATES = tuple(each for subject in _SUBJECTS for each in subject.TEMPLATES)
