"""The store: a versioned folder of append-only records, safe for many writers and for a kill."""

from foreclick.store.counting import StoredEpisode
from foreclick.store.store import Counts, Edge, Heading, StepKeys, Store, StoredAttempt

__all__ = ["Counts", "Edge", "Heading", "StepKeys", "Store", "StoredAttempt", "StoredEpisode"]
