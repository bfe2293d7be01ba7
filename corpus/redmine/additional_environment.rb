# Debian's Redmine keeps what it changes under Redmine.root, which we point at the state.
Redmine.define_singleton_method(:root) { Pathname.new(ENV.fetch("REDMINE_STATE")) }

config.paths["config/database"] = Rails.root.join("config/database.yml").to_s
config.paths["tmp"] = Redmine.root.join("tmp").to_s
config.paths["log"] = Redmine.root.join("production.log").to_s
config.cache_store = :memory_store
config.log_level = :warn
config.secret_key_base = "made-up" * 16
config.public_file_server.enabled = true
