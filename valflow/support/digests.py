"""SHA-256 digests. Stores keep both kinds in tags, so neither formula may change."""

import hashlib


def digest(*parts: object) -> str:
    """32 hex digits for bytes, or for the `repr` of anything else."""
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes | memoryview) else repr(part).encode()
        hashed.update(b"%d:" % len(content))
        hashed.update(content)
    return hashed.hexdigest()[:32]


def short_digest(*parts: str) -> str:
    """16 hex digits that stand for any text in an MLflow key or a search filter."""
    return hashlib.sha256(repr(parts).encode("utf-8")).hexdigest()[:16]
