"""The store: a versioned folder of append-only records, safe for many writers and for a kill.

Foreclick reads and writes it through `StoreFolder`. Programs read it through `reader.Store`.
"""

from foreclick.store.episodes import StoredEpisode
from foreclick.store.store import Edge, EpisodeHeading, Heading, StepKeys, StoreCounts, StoreFolder

__all__ = ["Edge", "EpisodeHeading", "Heading", "StepKeys", "StoreCounts", "StoreFolder", "StoredEpisode"]
