from django.apps import AppConfig


class Magazine(AppConfig):
    name = "foreclick.arena.cms.app"
    label = "magazine"
