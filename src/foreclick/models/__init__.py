"""Language models: on an endpoint, in this process, or scripted."""
