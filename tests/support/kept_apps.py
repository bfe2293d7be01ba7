from foreclick.arena.host.process import ArenaApps


class KeptApps(ArenaApps):
    """Apps that outlast an `Arena`, since one takes seconds to start. Each episode still has its own copy."""

    def lend_to(self, arena):
        arena._apps = arena._kinds[ArenaApps] = self

    def close(self):
        """An arena that closes leaves them running."""

    def stop(self):
        super().close()
