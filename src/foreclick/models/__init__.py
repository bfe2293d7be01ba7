"""Language models: on a chat endpoint, in this process, or scripted. Back ends are imported on first use."""

from foreclick.models.opening import open_model
from foreclick.models.scripted import ScriptedModel
from foreclick.models.settings import ModelSettings, settings_for
from foreclick.models.usage import SpendingCapReached, Usage, usage_of

__all__ = [
    "ModelSettings",
    "ScriptedModel",
    "SpendingCapReached",
    "Usage",
    "open_model",
    "settings_for",
    "usage_of",
]
