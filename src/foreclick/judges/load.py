"""A judge by its name on the command line."""

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Judge
from foreclick.judges.encoder import EncoderJudge
from foreclick.judges.lexical import LexicalJudge
from foreclick.judges.llm import LanguageModelJudge
from foreclick.llm.roles import Roles


def open_judge(name: str, roles: Roles) -> Judge:
    match name:
        case "lexical":
            return LexicalJudge()
        case "encoder":
            return EncoderJudge()
        case "llm":
            return LanguageModelJudge(*roles.open("judge"))
    raise ForeclickError(f"No judge is named {name!r}. Choose from lexical, encoder and llm.")
