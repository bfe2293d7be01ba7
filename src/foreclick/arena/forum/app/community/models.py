"""The records of the forum's own features."""

from typing import Any

from django.db import models


def _link(model: Any, name: str = "+") -> Any:
    return models.ForeignKey(model, models.CASCADE, related_name=name)


def _text() -> Any:
    return models.CharField(max_length=200)


class OutgoingMail(models.Model):
    recipient, subject = _text(), _text()


class Group(models.Model):
    owner, name, is_open = _link("auth.User"), _text(), models.BooleanField(default=True)


class Membership(models.Model):
    group, user = _link(Group, "memberships"), _link("auth.User")


class SharedRoute(models.Model):
    group, name = _link(Group, "routes"), _text()


class Outing(models.Model):
    organiser, series, day = _link("auth.User"), _text(), models.DateField()


class SignUp(models.Model):
    user, outing, is_going = _link("auth.User"), _link(Outing), models.BooleanField(default=True)

    @property
    def is_open(self) -> bool:
        return bool(self.is_going)


class Guest(models.Model):
    signup, name = _link(SignUp, "guests"), _text()


class Draft(models.Model):
    user, topic, text = _link("auth.User"), _link("spirit_topic.Topic"), _text()
    is_open = True
