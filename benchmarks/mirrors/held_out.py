"""Ten everyday jobs on each held-out app of the corpus.

They were written against the real apps, before any of those was mirrored. The jobs of one app can share a
copy of it if they are played in this order.
"""

from steps import button, choose, click, counts, enter, fill, first, known, lacks, link, new, sees


def _project(name, tab):
    return link("Projects"), link(name), click(f"#main-menu a:text-is('{tab}')")


_ISSUE, _SUBMIT = "table.issues tbody tr", click("#issue-form [name=commit]")
REDMINE = (
    known(
        "read an issue",
        *_project("Pottery", "Issues"),
        link("Kiln stops short of cone 6"),
        sees("40 degrees too low", ".description"),
        sees("The part is ordered", "#history"),
    ),
    known(
        "see what is assigned to me",
        link("My page"),
        link("Issues assigned to me"),
        sees("Track pump gauge reads low", _ISSUE),
        counts(_ISSUE, 6),
    ),
    known(
        "filter for closed issues",
        *_project("Pottery", "Issues"),
        choose("#operators_status_id", "closed"),
        link("Apply"),
        sees("Add a shelf for drying pots", _ISSUE),
        counts(_ISSUE, 1),
    ),
    known(
        "sort issues by subject",
        *_project("Garden", "Issues"),
        link("Subject"),
        first(_ISSUE, "Build two raised beds"),
    ),
    known(
        "read a wiki page",
        *_project("Garden", "Wiki"),
        link("Making compost"),
        sees("Turn the heap once a month", ".wiki-page"),
    ),
    new(
        "search for a word",
        enter("#q", "greenhouse"),
        sees("Mend the greenhouse door", "#search-results"),
        lacks("Kiln stops", "#search-results"),
    ),
    new(
        "file an issue and find it",
        *_project("Bicycles", "Issues"),
        click("#content a:text-is('New issue')"),
        fill("#issue_subject", "Chain whip has lost its handle"),
        fill("#issue_description", "The grip came off during the clinic."),
        choose("#issue_priority_id", "High"),
        _SUBMIT,
        click("#main-menu a:text-is('Issues')"),
        sees("High", f"{_ISSUE}:has-text('Chain whip has lost its handle')"),
    ),
    new(
        "comment on an issue",
        *_project("Woodshop", "Issues"),
        link("Order more sandpaper"),
        link("Edit"),
        fill("#issue_notes", "Two boxes arrive on Monday."),
        _SUBMIT,
        sees("Two boxes arrive on Monday.", "#history"),
        sees("Order more sandpaper", ".subject"),
    ),
    new(
        "rename and reassign an issue",
        *_project("Garden", "Issues"),
        link("Turn the compost"),
        link("Edit"),
        fill("#issue_subject", "Empty the middle bay"),
        choose("#issue_assigned_to_id", "Priya Raman"),
        _SUBMIT,
        click("#main-menu a:text-is('Issues')"),
        sees("Priya Raman", f"{_ISSUE}:has-text('Empty the middle bay')"),
        lacks("Turn the compost", _ISSUE),
    ),
    new(
        "log time",
        *_project("Woodshop", "Issues"),
        link("Sharpen the shared chisels"),
        link("Log time"),
        fill("#time_entry_hours", "2"),
        fill("#time_entry_comments", "Reground the narrow ones"),
        choose("#time_entry_activity_id", "Development"),
        button("Create"),
        click("#main-menu a:text-is('Spent time')"),
        sees("Sharpen the shared chisels", "tr.time-entry:has-text('Reground the narrow ones')"),
    ),
)


def _ticket(title):
    return click(f"#ticketTable a:has-text('{title}')")


def _submit_ticket(title):
    form = choose("#id_queue", "Garden"), fill("#id_title", title), fill("#id_body", "It happened on Sunday.")
    return link("New Ticket"), *form, button("Submit Ticket")


_TICKET, _NEXT = "#ticketTable tbody tr", click(".dt-paging button.next")
HELPDESK = (
    known(
        "read one of my tickets",
        link("Dashboard"),
        click("a:has-text('Band saw blade drifts')"),
        sees("Cuts wander by 3 mm"),
        sees("I saw the same thing on Tuesday"),
    ),
    known(
        "turn the page", sees("Order more sandpaper", _TICKET), _NEXT, sees("Sharing the harvest", _TICKET)
    ),
    known(
        "sort tickets by submitter",
        sees("Order more sandpaper", _TICKET),
        click("#ticketTable th:has-text('Submitter')"),
        first(_TICKET, "ines@fernhill.example"),
    ),
    known(
        "filter by queue",
        click(":is(a, button):has-text('Filters')"),
        button("Queue"),
        click("label[for^=queue-check]:has-text('Pottery')"),
        button("Apply Filters"),
        first(_TICKET, "Kiln stops short of cone 6"),
        lacks("Order more sandpaper", _TICKET),
    ),
    known(
        "read the knowledge base",
        link("Knowledge Base"),
        click(".card:has-text('Pottery') a:has-text('View articles')"),
        button("Mixing glazes"),
        sees("Sieve twice", "p"),
    ),
    new(
        "search for a word",
        enter("#search_query", "greenhouse"),
        first(_TICKET, "Mend the greenhouse door"),
        lacks("Kiln stops", _TICKET),
    ),
    new(
        "submit a ticket and find it",
        *_submit_ticket("Wheelbarrow tyre is flat"),
        link("Dashboard"),
        click("a:has-text('Wheelbarrow tyre is flat')"),
        sees("It happened on Sunday."),
    ),
    new(
        "answer a ticket",
        _ticket("Order more sandpaper"),
        click("#respond-tab"),
        fill("#commentBox", "Two boxes arrive on Monday."),
        click("form:has(#commentBox) [type=submit]"),
        sees("Two boxes arrive on Monday.", "p"),
        sees("last box of 120 grit"),
    ),
    new(
        "correct a title",
        _ticket("Water butt leaks"),
        button("Actions"),
        link("Edit"),
        fill("#id_title", "Rain barrel drips"),
        button("Save Changes"),
        link("All Tickets"),
        sees("Rain barrel drips", _TICKET),
        lacks("Water butt leaks", _TICKET),
    ),
    new(
        "delete a ticket made by mistake",
        *_submit_ticket("Sent this twice"),
        sees("It happened on Sunday."),
        button("Actions"),
        link("Delete"),
        button("Yes I Understand"),
        link("Dashboard"),
        sees("Sort the donated frames", "td"),
        lacks("Sent this twice", "td"),
    ),
)


def _menu(name, item):
    return click(f".navbar .dropdown-toggle:has-text('{name}')"), click(
        f".dropdown-menu a:visible:has-text('{item}')"
    )


def _addresses(domain):
    return link("Overview"), link(domain)


def _add_alias(name, domain):
    address = fill("[name='value[localpart]']", name), choose("#domain", domain)
    return (
        link("Add Alias"),
        *address,
        fill("[name='value[goto]']", "ines@fernhill.example"),
        button("Add Alias"),
    )


def _in_row(text, control):
    return click(f"tr:has-text('{text}') :is(a, button):has-text('{control}')")


_MAILBOX, _ROW, _DOMAINS = "#mailbox_table tbody tr", "#admin_table tr", _menu("Domain List", "Domain List")
POSTFIXADMIN = (
    known(
        "list the admins", *_menu("Admin List", "Admin List"), sees("Super admin", _ROW), sees("tomas@", _ROW)
    ),
    known(
        "open a domain's mailboxes",
        *_addresses("pottery.example"),
        sees("Priya Raman", f"{_MAILBOX}:has-text('leader@pottery.example')"),
    ),
    known(
        "turn the page",
        *_addresses("fernhill.example"),
        click("#overview:has(#mailbox_table) a[href*='limit=10']"),
        sees("Wanda Kowalski", _MAILBOX),
        lacks("Ada Brandt", _MAILBOX),
    ),
    known(
        "filter domains by admin",
        *_DOMAINS,
        choose("[name=username]", "ines@fernhill.example"),
        counts(f"{_ROW}:has-text('.example')", 1),
        sees("Garden group", _ROW),
    ),
    known(
        "read a domain's log",
        link("View Log"),
        choose("[name=fDomain]", "woodshop.example"),
        sees("hello@woodshop.example", "#log_table"),
    ),
    new(
        "search for a person",
        *_menu("Virtual List", "Virtual List"),
        enter("[name='search[_]']", "Novak"),
        sees("greta@fernhill.example", _MAILBOX),
        counts(_MAILBOX, 1),
    ),
    new(
        "add a mailbox and find it",
        link("Add Mailbox"),
        fill("[name='value[local_part]']", "noor"),
        choose("#domain", "garden.example"),
        fill("[name='value[password]']", "heron-maple-58"),
        fill("[name='value[password2]']", "heron-maple-58"),
        fill("[name='value[name]']", "Noor Haddad"),
        button("Add Mailbox"),
        *_DOMAINS,
        link("garden.example"),
        sees("Noor Haddad", f"{_MAILBOX}:has-text('noor@garden.example')"),
    ),
    new(
        "add an alias and find it",
        *_add_alias("clinic", "bicycles.example"),
        *_DOMAINS,
        link("bicycles.example"),
        sees("ines@fernhill.example", f"{_ROW}:has-text('clinic@bicycles.example')"),
    ),
    new(
        "change a mailbox's name",
        *_addresses("fernhill.example"),
        _in_row("Dagny Holm", "Edit"),
        fill("[name='value[name]']", "Dagny Lund"),
        button("Save changes"),
        sees("Dagny Lund", f"{_MAILBOX}:has-text('dagny@fernhill.example')"),
    ),
    new(
        "delete an alias made by mistake",
        *_add_alias("timbre", "woodshop.example"),
        *_DOMAINS,
        link("woodshop.example"),
        _in_row("timbre@woodshop.example", "del"),
        sees("hello@woodshop.example", _ROW),
        lacks("timbre@", _ROW),
    ),
)

_TEXT, _SAVE = ".mw-parser-output", button("Save changes")
MEDIAWIKI = (
    known("read a page", link("Pottery"), link("Mixing glazes"), sees("Sieve twice", _TEXT)),
    known(
        "browse a category",
        link("all guides"),
        sees("Adjusting gears", "#mw-pages"),
        link("Watering rota"),
        sees("a good soak twice a week", _TEXT),
    ),
    known(
        "see what an edit changed",
        link("Woodshop"),
        link("Choosing timber"),
        link("View history"),
        link("prev"),
        sees("Category:Guides", ".diff-addedline"),
    ),
    known("read a discussion", link("Bicycles"), link("Discussion"), sees("towards the drive side", _TEXT)),
    known(
        "see what links to a page",
        link("Garden"),
        link("What links here"),
        sees("Saving seed", "#mw-whatlinkshere-list"),
    ),
    new(
        "search for a word",
        enter("#searchInput", "hanger"),
        sees("Adjusting gears", ".mw-search-results"),
        lacks("Mixing glazes", ".mw-search-results"),
    ),
    new(
        "create a page and find it",
        enter("#searchInput", "Lending tools"),
        click(".mw-search-createlink a"),
        fill("#wpTextbox1", "Sign the book by the door before you take a tool home."),
        button("Save page"),
        link("Contributions"),
        link("Lending tools"),
        sees("Sign the book by the door", _TEXT),
    ),
    new(
        "edit a page",
        link("Pottery"),
        link("Recycling clay"),
        click("#ca-edit a"),
        fill("#wpTextbox1", "Scraps now go in the blue bins by the sink."),
        fill("#wpSummary", "New bins"),
        _SAVE,
        sees("Scraps now go in the blue bins", _TEXT),
        lacks("Dry the scraps fully", _TEXT),
    ),
    new(
        "start a topic",
        link("Garden"),
        link("Discussion"),
        link("Add topic"),
        fill("#wpSummary", "Slugs in the lettuce"),
        fill("#wpTextbox1", "Has anyone tried copper tape?"),
        _SAVE,
        sees("Slugs in the lettuce", f"{_TEXT} h2"),
        sees("Has anyone tried copper tape?", _TEXT),
        sees("a bucket a day", _TEXT),
    ),
    new(
        "rename a page",
        link("Bicycles"),
        link("Borrowing a bicycle"),
        click("#p-cactions-checkbox"),
        link("Move"),
        fill("[name=wpNewTitleMain]", "Loan bicycles"),
        button("Move page"),
        link("Loan bicycles"),
        sees("Loan bicycles", "h1"),
        sees("with its lock and lights", _TEXT),
    ),
)

JOBS = {"redmine": REDMINE, "helpdesk": HELPDESK, "postfixadmin": POSTFIXADMIN, "mediawiki": MEDIAWIKI}
