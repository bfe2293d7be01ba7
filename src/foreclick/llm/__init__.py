"""Language models: on a chat endpoint, in this process, or scripted. Back ends are imported on first use."""

from foreclick.llm.load import open_model
from foreclick.llm.scripted import ScriptedModel
from foreclick.llm.settings import ModelSettings, settings_for
from foreclick.llm.usage import SpendingCapReached, Usage, usage_of

__all__ = [
    "ModelSettings",
    "ScriptedModel",
    "SpendingCapReached",
    "Usage",
    "open_model",
    "settings_for",
    "usage_of",
]
