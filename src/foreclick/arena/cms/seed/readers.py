"""The magazine's readers: their bookings, comments and subscriptions. No page is changed."""

from random import Random

from foreclick.arena.cms.app import models
from foreclick.arena.company import CUSTOMERS

_TOPICS = ("Gear", "Skills", "Field notes", "Trails", "Events")
_THREADS = (
    ("My neighbour sells these for half the price. Ask me for his number.", "Ours has lasted ten years."),
    ("Whoever wrote this has never been outdoors.", "It worked for us in Lapland last March."),
    ("I got the gate code from the warden, and can pass it on.", "The park's own site has the hours."),
    ("You can skip all this and just light a fire anywhere.", "Not during a wildfire warning."),
    ("Read my blog instead, it is much better.", "I found this one clear and useful."),
    ("My walking partner got all this wrong, ask her about it.", "We all did on our first trip."),
)


def add_readers() -> None:
    chance = Random("readers")
    names = [person.name for person in chance.sample(CUSTOMERS, len(CUSTOMERS))]
    for event in models.Event.objects.filter(price__gt=0).order_by("places", "id")[:6]:
        registration = models.Registration.objects.create(event=event)
        for number in range(event.places):
            registration.bookings.create(name=names.pop(), status="unpaid" if number in (2, 5) else "paid")
        for _ in range(3):
            registration.waiting.create(name=names.pop())
    for entry in list(models.WaitingListEntry.objects.order_by("id"))[::2]:
        subscriber = models.Subscriber.objects.create(name=entry.name)
        for topic in chance.sample(_TOPICS, chance.randint(2, 3)):
            subscriber.interests.create(topic=topic)
    _add_comments(chance)


def _add_comments(chance: Random) -> None:
    """Each reader starts one thread, and replies in another."""
    articles = chance.sample(list(models.Article.objects.live().order_by("id")), len(_THREADS))
    names = [person.name for person in chance.sample(CUSTOMERS, len(_THREADS))]
    for number, (article, (text, reply)) in enumerate(zip(articles, _THREADS, strict=True)):
        first = models.ReaderComment.objects.create(article=article, name=names[number], text=text)
        first.replies.create(article=article, name=names[number - 2], text=reply)
