from helpers.tracking import postgres, server, shared_server, store  # noqa: F401
