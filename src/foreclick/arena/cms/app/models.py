"""The magazine's pages and snippets. Text is plain, so that a form is light and saves what was typed."""

from typing import Any, ClassVar

from django import forms
from django.db import models
from modelcluster.contrib.taggit import ClusterTaggableManager
from modelcluster.fields import ParentalKey
from taggit.models import TaggedItemBase
from wagtail.admin.panels import FieldPanel
from wagtail.models import Page
from wagtail.search import index

from foreclick.arena.cms.app.views import paginated

REGIONS = ("Southern Finland", "Archipelago", "Lakeland", "Karelia", "Kainuu and Kuusamo", "Lapland")
DIFFICULTIES = ("Easy", "Moderate", "Demanding")


class Author(index.Indexed, models.Model):
    name = models.CharField(max_length=80)
    role = models.CharField(max_length=80)

    search_fields = (index.SearchField("name"), index.AutocompleteField("name"))

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return str(self.name)


class Venue(index.Indexed, models.Model):
    name = models.CharField(max_length=80)
    address = models.CharField(max_length=120)
    city = models.CharField(max_length=40)

    search_fields = (index.SearchField("name"), index.AutocompleteField("name"))

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return str(self.name)


class MagazinePage(Page):
    summary = models.CharField(max_length=250, blank=True)

    content_panels = (*Page.content_panels, "summary")
    search_fields = (*Page.search_fields, index.SearchField("summary"))
    preview_modes = ()  # The live preview posts the form on a timer.

    class Meta:
        abstract = True

    def get_template(self, request: Any) -> str:
        return "magazine/story.html" if isinstance(self, Story) else "magazine/listing.html"


class HomePage(MagazinePage):
    parent_page_types = ("wagtailcore.Page",)
    max_count = 1

    def get_context(self, request: Any) -> dict[str, Any]:
        latest = self.get_descendants().live().type(Story).order_by("-first_published_at", "id")
        return {"page": self, "stories": paginated(request, latest.specific())}


class Section(MagazinePage):
    parent_page_types = ("HomePage",)
    story_order: ClassVar[str]

    class Meta:
        abstract = True

    def get_context(self, request: Any) -> dict[str, Any]:
        stories = self.get_children().live().order_by(self.story_order, "id")
        return {"page": self, "stories": paginated(request, stories.specific())}


class ArticleIndex(Section):
    story_order = "-first_published_at"


class TrailIndex(Section):
    story_order = "title"


class EventIndex(Section):
    story_order = "event__date"


class Story(MagazinePage):
    body = models.TextField(blank=True)
    image = models.ForeignKey("wagtailimages.Image", models.SET_NULL, "+", null=True, blank=True)

    search_fields = (*MagazinePage.search_fields, index.SearchField("body"))
    subpage_types = ()

    class Meta:
        abstract = True

    @staticmethod
    def panels_with(*details: object) -> tuple[Any, ...]:
        return (*MagazinePage.content_panels, *details, "body", "image")


class Article(Story):
    author = models.ForeignKey(Author, models.PROTECT, null=True)
    tags = ClusterTaggableManager(through="ArticleTag", blank=True)

    content_panels = Story.panels_with(FieldPanel("author", widget=forms.Select), "tags")
    search_fields = (*Story.search_fields, index.FilterField("author"))
    parent_page_types = ("ArticleIndex",)

    def facts(self) -> dict[str, object]:
        return {"Author": self.author, "Published": self.first_published_at.date()}


class ArticleTag(TaggedItemBase):
    content_object = ParentalKey(Article, related_name="tagged_items")


class TrailGuide(Story):
    author = models.ForeignKey(Author, models.PROTECT, null=True)
    region = models.CharField(max_length=40, choices=[(each, each) for each in REGIONS])
    difficulty = models.CharField(max_length=20, choices=[(each, each) for each in DIFFICULTIES])
    length = models.FloatField("length (km)", null=True)
    ascent = models.PositiveIntegerField("ascent (m)", null=True)

    content_panels = Story.panels_with(
        FieldPanel("author", widget=forms.Select),
        "region",
        "difficulty",
        FieldPanel("length", widget=forms.TextInput),  # In a tree, a number field's 11.6 reads 11.60000038.
        "ascent",
    )
    search_fields = (*Story.search_fields, index.FilterField("region"), index.FilterField("difficulty"))
    parent_page_types = ("TrailIndex",)

    def facts(self) -> dict[str, object]:
        return {
            "Region": self.region,
            "Difficulty": self.difficulty,
            "Length": f"{self.length} km",
            "Ascent": f"{self.ascent} m",
            "Author": self.author,
        }


class Event(Story):
    date = models.DateField(null=True)
    venue = models.ForeignKey(Venue, models.PROTECT, null=True)
    places = models.PositiveIntegerField(null=True)
    price = models.PositiveIntegerField("price (€)", null=True)

    content_panels = Story.panels_with("date", FieldPanel("venue", widget=forms.Select), "places", "price")
    search_fields = (*Story.search_fields, index.FilterField("venue"), index.FilterField("date"))
    parent_page_types = ("EventIndex",)

    def facts(self) -> dict[str, object]:
        return {
            "Date": self.date,
            "Venue": f"{self.venue}, {self.venue.address}, {self.venue.city}",
            "Places": self.places,
            "Price": f"€{self.price}" if self.price else "Free",
        }


class Registration(models.Model):
    """An event that is booked through the magazine."""

    event = models.OneToOneField(Event, models.CASCADE, related_name="+")
    is_open = models.BooleanField(default=True)


class Booking(models.Model):
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="bookings")
    name = models.CharField(max_length=80)
    status = models.CharField(max_length=20)  # "paid", "unpaid" or "cancelled"


class WaitingListEntry(models.Model):
    registration = models.ForeignKey(Registration, models.CASCADE, related_name="waiting")
    name = models.CharField(max_length=80)


class Refund(models.Model):
    booking = models.ForeignKey(Booking, models.CASCADE)
    amount = models.PositiveIntegerField()


class ReaderComment(models.Model):
    article = models.ForeignKey(Article, models.CASCADE, related_name="reader_comments")
    parent = models.ForeignKey("self", models.CASCADE, related_name="replies", null=True)
    name = models.CharField(max_length=80)
    text = models.TextField()
    is_public = models.BooleanField(default=True)


class Subscriber(models.Model):
    name = models.CharField(max_length=80)
    is_active = models.BooleanField(default=True)


class SubscriberInterest(models.Model):
    subscriber = models.ForeignKey(Subscriber, models.CASCADE, related_name="interests")
    topic = models.CharField(max_length=40)


class OutgoingEmail(models.Model):
    recipient = models.CharField(max_length=80)
    subject = models.CharField(max_length=250)
