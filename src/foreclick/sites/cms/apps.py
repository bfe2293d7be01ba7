from django.apps import AppConfig


class Magazine(AppConfig):
    name = "foreclick.sites.cms"
    label = "magazine"
