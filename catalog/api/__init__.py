"""The JSON API. Handlers are thin: they read a request, call the core, and write the answer."""
