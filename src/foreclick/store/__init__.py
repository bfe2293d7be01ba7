"""The store: a versioned folder of append-only records, safe for many writers and for a kill."""

from foreclick.store.episodes import StoredEpisode
from foreclick.store.store import Edge, Heading, StepKeys, Store, StoreCounts, StoredAttempt

__all__ = ["Edge", "Heading", "StepKeys", "Store", "StoreCounts", "StoredAttempt", "StoredEpisode"]
