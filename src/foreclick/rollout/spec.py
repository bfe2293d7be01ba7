"""What a run is, as plain data that can travel to a worker."""

from dataclasses import dataclass, field

from foreclick.core.user_code import DEFAULT_TIMEOUT
from foreclick.graders.grade import Mode
from foreclick.revisions import BASELINE
from foreclick.rollout.load import AnyPolicy, NamedPolicy
from foreclick.safety.consent import Consent


@dataclass(frozen=True)
class RunSpec:
    """Who plays, and how. The fields are the arguments of `run`."""

    policy: AnyPolicy | NamedPolicy
    name: str | None = None
    seed: int = 0
    concurrency: int = 4
    mode: Mode = "strict"
    strategy: str = BASELINE
    label_with: AnyPolicy | None = None
    screenshots: bool = False
    policy_timeout: float = DEFAULT_TIMEOUT
    cluster: str | None = None
    consent: Consent = field(default_factory=Consent)
    model: str | None = None
    base_url: str | None = None
    alias: str | None = None  # An object's label in `compare`. Unlike `name`, it vouches for nothing.
