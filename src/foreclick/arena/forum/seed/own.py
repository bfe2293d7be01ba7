"""The signed-in member's groups, sign-ups and drafts. None of Spirit's rows is changed."""

from datetime import timedelta
from random import Random

from spirit.topic.models import Topic

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.forum.app.community.models import Draft, Group, Outing, SignUp
from foreclick.arena.forum.seed.threads import content

_DATES_OF_A_SERIES = 3


def add_own_records(chance: Random, user: int, others: list[int]) -> None:
    own = content("own")
    for name in own["groups"]:
        group = Group.objects.create(owner_id=user, name=name)
        for member in chance.sample(others, chance.randint(4, 14)):
            group.memberships.create(user_id=member)
        for route in chance.sample(own["routes"], chance.randint(2, 5)):
            group.routes.create(name=route)
    organisers = chance.sample(others, len(own["series"]))
    for week in range(1, 1 + _DATES_OF_A_SERIES):
        for weekday, series in enumerate(own["series"]):
            day = EPOCH.date() + timedelta(weeks=week, days=weekday)
            outing = Outing.objects.create(organiser_id=organisers[weekday], series=series, day=day)
            SignUp.objects.create(user_id=user, outing=outing).guests.create(name=own["guests"][weekday])
    reports = Topic.objects.filter(category__title="Trip Reports").exclude(comment__user_id=user)
    topics = chance.sample(list(reports.order_by("pk")), len(own["drafts"]))
    for topic, texts in zip(topics, own["drafts"], strict=True):
        Draft.objects.bulk_create(Draft(user_id=user, topic=topic, text=text) for text in texts)
