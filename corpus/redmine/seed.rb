content = JSON.parse($stdin.read)
Redmine::DefaultData::Loader.load("en")
Setting.app_title = content["organization"]
Setting.welcome_text = "Repairs, orders and plans for the workshop. Pick a project to see what needs doing."
Setting.notified_events = []
Setting.login_required = "1"

people = content["people"].to_h do |login, name|
  first, last = name.split
  user = User.new(firstname: first, lastname: last, mail: "#{login}@fernhill.example", language: "en")
  user.login, user.password = login, content["password"]
  user.save!
  [login, user]
end
manager, developer = Role.givable.first(2)
projects = content["areas"].to_h do |area|
  project = Project.create!(name: area, identifier: area.downcase, description: "Upkeep of the #{area.downcase} area.")
  people.values.each_with_index do |user, at|
    Member.create!(project: project, principal: user, roles: [at.zero? ? manager : developer])
  end
  %w[Spring Summer].each { |season| project.versions.create!(name: "#{season} tidy-up") }
  [area, project.reload]
end

statuses = ["New", "In Progress", "New", "Feedback", "New", "Resolved", "Closed"]
content["issues"].each_with_index do |(area, title, text, author, replies), at|
  User.current = people[author]
  issue = Issue.create!(
    project: projects[area], subject: title, description: text, author: people[author],
    tracker: Tracker.sorted[at % 3], priority: IssuePriority.all[[1, 2, 1, 0, 3][at % 5]],
    status: IssueStatus.find_by!(name: statuses[at % 7]), assigned_to: people.values[at % 7],
    fixed_version: projects[area].versions.order(:id)[at % 3]
  )
  replies.each { |login, note| Journal.create!(journalized: issue, user: people[login], notes: note) }
  next unless at % 5 == 4
  TimeEntry.create!(
    issue: issue, user: people[author], author: people[author], hours: 1 + at % 3, spent_on: Date.today - at,
    activity: TimeEntryActivity.first, comments: "Had a first look"
  )
end

User.current = people.values.first
content["notes"].group_by(&:first).each do |area, notes|
  index = notes.map { |_, title, _| "* [[#{title}]]" }.join("\n")
  [["Wiki", index], *notes.map { |note| note.drop(1) }].each do |title, text|
    page = WikiPage.new(wiki: projects[area].wiki, title: title)
    page.save_with_content(WikiContent.new(text: "h1. #{title}\n\n#{text}", author: User.current)) or raise title
  end
  News.create!(
    project: projects[area], author: User.current, title: "#{area} open evening",
    summary: "Visitors are welcome on the first Thursday.", description: "We start at seven, and tea is provided."
  )
end
