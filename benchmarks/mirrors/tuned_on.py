"""Ten everyday jobs for each app of the corpus that the mirror builder was tuned on. Half use new values."""

from steps import Step, Workflow, button, choose, click, enter, fill, first, known, lacks, link, new, sees


def adds(selector: str, text: str) -> Step:
    return lambda page: (field := page.locator(selector).first).fill(f"{field.input_value()}\n\n{text}")


def holds(selector: str, text: str) -> Step:
    return lambda page: page.locator(f'{selector}[value="{text}"]').first.wait_for(state="attached")


def opens(address: str) -> Step:
    return lambda page: page.goto("/".join(page.url.split("/")[:3]) + address)


def in_row(text: str, selector: str) -> Step:
    def press(page) -> None:
        (row := page.locator("tr", has_text=text).first).hover()
        row.locator(selector).first.click()

    return press


def garden_issues() -> tuple[Step, ...]:
    return link("Explore"), link("garden"), click("a.item[href$='garden/issues']")


JOBS: dict[str, list[Workflow]] = {
    "gitea": [
        known("Open an issue", link("Issues"), link("Water butt leaks at the tap"), sees("a bucket a day")),
        known(
            "Read a guide", link("Explore"), link("pottery"), link("firing-the-kiln.md"), sees("a week ahead")
        ),
        known(
            "See closed issues",
            *garden_issues(),
            click("a[href*='state=closed']"),
            sees("Turn the compost"),
            lacks("Water butt"),
        ),
        known(
            "Sort issues",
            *garden_issues(),
            click(".dropdown:has-text('Sort')"),
            click("a[href*='sort=oldest']"),
            first("#issue-list .flex-item", "Water butt"),
        ),
        known(
            "Read the releases",
            link("Explore"),
            link("woodshop"),
            click("a.item[href$='/releases']"),
            sees("First printed edition"),
        ),
        new(
            "Search issues",
            link("Issues"),
            enter("input[name=q]", "chisels"),
            sees("Sharpen the shared chisels"),
            lacks("Water butt"),
        ),
        new(
            "Open a new issue",
            *garden_issues(),
            link("New Issue"),
            fill("#issue_title", "Oil the gate hinge"),
            fill("textarea[name=content]", "It squeaks."),
            button("Create Issue"),
            sees("It squeaks.", ".comment"),
            click("a.item[href$='garden/issues']"),
            sees("Oil the gate hinge", "#issue-list"),
        ),
        new(
            "Comment",
            link("Issues"),
            link("Kiln stops short of cone 6"),
            fill("#comment-form textarea", "The element is new."),
            click("#comment-button"),
            sees("The element is new.", ".render-content"),
            sees("40 degrees"),
        ),
        new(
            "Change a title",
            link("Issues"),
            link("Sort the donated frames"),
            click("#issue-title-edit-show"),
            fill("#issue-title-editor input", "Sort the old frames"),
            button("Save"),
            sees("Sort the old frames", "h1"),
            link("Issues"),
            sees("Sort the old frames", "#issue-list"),
            lacks("donated frames"),
        ),
        new(
            "Delete an issue",
            *garden_issues(),
            link("Prune the apple trees"),
            click("button[data-modal*=delete]"),
            click(".modal.active .ok"),
            sees("Water butt", "#issue-list"),
            lacks("Prune the apple", "#issue-list"),
        ),
    ],
    "roundup": [
        known("Open an issue", link("Kiln stops short of cone 6"), sees("40 degrees")),
        known("Look up a user", link("User List"), link("priya"), holds("input", "Priya Raman")),
        known("Follow a menu", link("Your Issues"), sees("Band saw blade"), lacks("Kiln stops")),
        known("Sort", choose("select[name='@sort0']", "title"), button("Redisplay"), sees("Buy seed")),
        known(
            "Filter",
            link("Search"),
            choose("select[name=priority]", "urgent"),
            click("form[name=itemSynopsis] input[type=submit]"),
            sees("Band saw blade"),
            lacks("Kiln stops"),
        ),
        new(
            "Search",
            enter("#search-text", "sandpaper"),
            sees("Order more sandpaper"),
            lacks("Turn the compost"),
        ),
        new(
            "Create an issue",
            link("Create New"),
            fill("[name=title]", "Oil the gate hinge"),
            choose("[name=priority]", "bug"),
            fill("[name='@note']", "It squeaks."),
            button("Submit New"),
            sees("It squeaks.", "pre"),
            link("Show All"),
            sees("Oil the gate hinge"),
        ),
        new(
            "Comment",
            link("Kiln stops short of cone 6"),
            fill("[name='@note']", "Fired on Monday."),
            button("Submit Changes"),
            sees("Fired on Monday.", "pre"),
            sees("40 degrees"),
        ),
        new(
            "Change a title",
            link("Sort the donated frames"),
            fill("[name=title]", "Sort the old frames"),
            button("Submit Changes"),
            link("Show All"),
            sees("Sort the old frames"),
            lacks("donated frames"),
        ),
        new(
            "Remove a message",
            link("Water butt leaks at the tap"),
            click("input[value=remove] >> nth=-1"),
            lacks("a bucket a day"),
            sees("History"),
        ),
    ],
    "wordpress": [
        known(
            "Read a post",
            link("Posts"),
            in_row("Prune the apple trees", ".view a"),
            sees("hang over the pavement"),
        ),
        known(
            "Open a user", link("Users"), link("priya"), holds("#display_name option:checked, input", "priya")
        ),
        known("Turn a page", link("Posts"), click("a.next-page"), sees("Band saw blade", "#the-list")),
        known(
            "Filter",
            link("Posts"),
            choose("#cat", "Pottery"),
            button("Filter"),
            sees("Kiln stops", "#the-list"),
            lacks("Prune", "#the-list"),
        ),
        known("Sort", link("Posts"), click("#title a"), first("#the-list tr", "Add a shelf")),
        new(
            "Search",
            link("Posts"),
            enter("#post-search-input", "chisels"),
            sees("Sharpen the", "#the-list"),
            lacks("Prune", "#the-list"),
        ),
        new(
            "Add a category",
            link("Posts"),
            link("Categories"),
            fill("#tag-name", "Metalwork"),
            button("Add New Category"),
            sees("Metalwork", "#the-list"),
            link("Categories"),
            sees("Metalwork", "#the-list"),
        ),
        new(
            "Comment",
            link("Posts"),
            in_row("Prune the apple trees", ".view a"),
            fill("#comment", "I have a ladder."),
            button("Post Comment"),
            sees("I have a ladder.", ".comment-content"),
        ),
        new(
            "Rename a tag",
            link("Posts"),
            link("Tags"),
            click("a.row-title:text('supplies')"),
            fill("#name", "materials"),
            button("Update"),
            sees("Tag updated"),
            link("Tags"),
            sees("materials", "a.row-title"),
        ),
        new(
            "Trash a post",
            link("Posts"),
            in_row("Flatten the long workbench", ".trash a"),
            lacks("Flatten the long", "#the-list"),
            sees("Prune", "#the-list"),
        ),
    ],
    "dokuwiki": [
        known("Open a page", link("Garden"), link("Saving seed"), sees("Pick pods")),
        known("Open a recent change", link("Recent Changes"), link("Making compost"), sees("equal parts")),
        known("Follow a menu", link("Media Manager"), sees("Choose namespace")),
        known(
            "Use the sitemap", link("Sitemap"), link("pottery"), link("Mixing glazes"), sees("Sieve twice")
        ),
        known("Read a history", link("Pottery"), click("a[href*='do=revisions']"), sees("Add the jobs")),
        new(
            "Search",
            enter("#qsearch__in", "hanger"),
            sees("Adjusting gears", "#dokuwiki__content"),
            lacks("Mixing glazes", "#dokuwiki__content"),
        ),
        new(
            "Create a page",
            opens("/doku.php?id=garden:leeks"),
            click("a[href*='do=edit']"),
            fill("#wiki__text", "Plant them deep."),
            button("Save"),
            sees("Plant them deep.", "p"),
            link("Recent Changes"),
            sees("leeks", "#dokuwiki__content"),
        ),
        new(
            "Add to a page",
            link("Garden"),
            link("Saving seed"),
            click("a[href*='do=edit']"),
            adds("#wiki__text", "Keep them cold."),
            button("Save"),
            sees("Keep them cold.", "p"),
            sees("Pick pods", "p"),
        ),
        new(
            "Rewrite a page",
            link("Bicycles"),
            link("Adjusting gears"),
            click("a[href*='do=edit']"),
            fill("#wiki__text", "====== Adjusting gears ======\n\nAsk Kenji first."),
            button("Save"),
            sees("Ask Kenji first.", "p"),
            lacks("limit screws"),
        ),
        new(
            "Delete a page",
            link("Woodshop"),
            link("Finishing with oil"),
            click("a[href*='do=edit']"),
            fill("#wiki__text", ""),
            button("Save"),
            sees("does not exist"),
        ),
    ],
}
