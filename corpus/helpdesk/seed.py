"""Make the database and fill it. This runs in the app's own environment."""

from datetime import timedelta

import host  # noqa: F401 (It sets Django up.)
from content import AREAS, JOBS, NOTES, ORGANIZATION, OWNER, PASSWORD, PEOPLE, replies
from django.contrib.auth.models import User
from django.contrib.sites.models import Site
from django.core.management import call_command
from django.utils.timezone import now
from helpdesk.models import FollowUp, KBCategory, KBItem, Queue, Ticket

call_command("migrate")
call_command("collectstatic", interactive=False)
Site.objects.update(name=ORGANIZATION, domain="help.fernhill.example")

users = {}
for person in PEOPLE:
    first, last = person.name.split()
    password = PASSWORD if person == OWNER else None
    users[person] = User.objects.create_user(
        person.login, person.email, password, first_name=first, last_name=last, is_staff=True
    )
queues, categories = {}, {}
for area in AREAS:
    names = {"title": area, "slug": area.lower()}
    queues[area] = Queue.objects.create(**names, allow_public_submission=True)
    categories[area] = KBCategory.objects.create(**names, name=area, description=f"Help with {area.lower()}.")
for note in NOTES:
    question = f"What should I know about {note.title.lower()}?"
    KBItem.objects.create(
        category=categories[note.area], title=note.title, question=question, answer=note.text
    )

notices = [(note.area, f"Reprint the notice: {note.title}", note.text, OWNER) for note in NOTES]
for number, (area, title, text, author) in enumerate([*JOBS, *notices]):
    ticket = Ticket.objects.create(
        queue=queues[area],
        title=title,
        description=text,
        submitter_email=author.email,
        priority=(3, 2, 3, 4, 1)[number % 5],
        status=(1, 1, 2, 1, 1, 3, 1, 1, 4)[number % 9],
        assigned_to=[*users.values(), None][number % 7],
    )
    opened = now() - timedelta(days=45 - number)
    for hours, (person, reply) in enumerate(replies(number), 1):
        written = {"user": users[person], "date": opened + timedelta(hours=hours)}
        FollowUp.objects.create(ticket=ticket, title="Comment", comment=reply, public=True, **written)
    Ticket.objects.filter(pk=ticket.pk).update(created=opened, modified=opened + timedelta(hours=4))
