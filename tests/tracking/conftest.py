from tracking_support import postgres, server, shared_server, store  # noqa: F401
