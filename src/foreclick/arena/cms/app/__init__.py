"""Wagtail's settings, and the tables that make a state."""

from pathlib import Path
from typing import Any

from foreclick.arena import company
from foreclick.arena.host import Application, Seed, django_apps

_STORY = "page_ptr_id summary body image_id"
_COUNTED = {
    "wagtailcore_page": "id path url_path title draft_title slug seo_title search_description show_in_menus "
    "live has_unpublished_changes locked go_live_at expire_at alias_of_id",
    "wagtailcore_revision": "object_id object_str approved_go_live_at repeatable_content",
    "wagtailcore_pageviewrestriction": "page_id restriction_type password",
    "wagtailcore_pageviewrestriction_groups": "pageviewrestriction_id group_id",
    "wagtailcore_site": "id hostname port site_name root_page_id is_default_site",
    "wagtailcore_collection": "id path name",
    "wagtailcore_collectionviewrestriction": "collection_id restriction_type password",
    "wagtailcore_collectionviewrestriction_groups": "collectionviewrestriction_id group_id",
    "wagtailcore_grouppagepermission": "group_id page_id permission_id",
    "wagtailcore_groupcollectionpermission": "group_id collection_id permission_id",
    "wagtailimages_image": "id title description collection_id file_hash "
    "focal_point_x focal_point_y focal_point_width focal_point_height",
    "wagtailredirects_redirect": "id old_path site_id is_permanent redirect_page_id redirect_link",
    "wagtailusers_userprofile": "user_id theme contrast density keyboard_shortcuts avatar",
    "auth_user": "id username first_name last_name email is_active is_superuser",
    "auth_user_groups": "user_id group_id",
    "auth_group": "id name",
    "auth_group_permissions": "group_id permission_id",
    "taggit_tag": "id name",
    "taggit_taggeditem": "object_id tag_id",
    "magazine_homepage": "page_ptr_id summary",
    "magazine_articleindex": "page_ptr_id summary",
    "magazine_trailindex": "page_ptr_id summary",
    "magazine_eventindex": "page_ptr_id summary",
    "magazine_article": f"{_STORY} author_id",
    "magazine_articletag": "content_object_id tag_id",
    "magazine_trailguide": f"{_STORY} author_id region difficulty length ascent",
    "magazine_event": f"{_STORY} date venue_id places price",
    "magazine_author": "id name role",
    "magazine_venue": "id name address city",
    "magazine_registration": "id event_id is_open",
    "magazine_booking": "id registration_id name status",
    "magazine_waitinglistentry": "registration_id name",
    "magazine_refund": "booking_id amount",
    "magazine_readercomment": "id article_id name text is_public",
    "magazine_subscriber": "id name is_active",
    "magazine_subscriberinterest": "subscriber_id topic",
    "magazine_outgoingemail": "recipient subject",
}
_SETTINGS: dict[str, Any] = {
    "ARENA_USERS": {"cms": company.USER.username},
    "INSTALLED_APPS": [
        __package__,
        "wagtail.contrib.redirects",
        "wagtail.sites",
        "wagtail.users",
        "wagtail.snippets",
        "wagtail.images",
        "wagtail.search",
        "wagtail.admin",
        "wagtail",
        "modelcluster",
        "taggit",
        "django_filters",
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.messages",
        "django.contrib.staticfiles",
    ],
    "MIDDLEWARE": [
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        django_apps.SIGN_IN,
        "django.contrib.messages.middleware.MessageMiddleware",
        "wagtail.contrib.redirects.middleware.RedirectMiddleware",
        f"{__package__}.views.without_quotes",
    ],
    "TEMPLATES": [
        {
            "BACKEND": "django.template.backends.django.DjangoTemplates",
            "APP_DIRS": True,
            "OPTIONS": {
                "context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages",
                    f"{__package__}.views.menu",
                ]
            },
        }
    ],
    "ROOT_URLCONF": f"{__package__}.urls",
    "LANGUAGE_CODE": "en",
    "CSRF_COOKIE_NAME": "cms_csrf",
    "SESSION_ENGINE": "django.contrib.sessions.backends.signed_cookies",
    "MESSAGE_STORAGE": "django.contrib.messages.storage.session.SessionStorage",
    "TAGGIT_CASE_INSENSITIVE": True,
    "WAGTAIL_SITE_NAME": "Northlight Journal",
    "WAGTAILADMIN_BASE_URL": "",
    "WAGTAILADMIN_PERMITTED_LANGUAGES": [("en", "English")],
    "WAGTAIL_USER_TIME_ZONES": ["UTC"],
    # These call out.
    "WAGTAIL_ENABLE_UPDATE_CHECK": False,
    "WAGTAIL_ENABLE_WHATS_NEW_BANNER": False,
    "WAGTAIL_GRAVATAR_PROVIDER_URL": None,
    # These write when a timer fires, or keep random keys and salts.
    "WAGTAIL_AUTOSAVE_INTERVAL": 0,
    "WAGTAILADMIN_COMMENTS_ENABLED": False,
    "WAGTAIL_PASSWORD_MANAGEMENT_ENABLED": False,
    "WAGTAILUSERS_PASSWORD_ENABLED": False,
    "WAGTAIL_WORKFLOW_ENABLED": False,
    "WAGTAIL_REDIRECTS_FILE_STORAGE": "cache",
}


def build(folder: Path) -> Seed:
    indexed_at_the_end = {"default": {"BACKEND": "wagtail.search.backends.database", "AUTO_UPDATE": False}}
    django_apps.configure("cms", folder, WAGTAILSEARCH_BACKENDS=indexed_at_the_end, **_SETTINGS)
    from foreclick.arena.cms.seed import seed  # Models cannot be imported before the settings exist.

    seed()
    return Seed(django_apps.serialized(), {table: columns.split() for table, columns in _COUNTED.items()})


def load(folder: Path, database: bytes) -> Application:
    django_apps.configure("cms", folder, database, **_SETTINGS)
    return django_apps.application()
