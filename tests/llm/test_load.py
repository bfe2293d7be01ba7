import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import ANY, Mock

import pytest

from foreclick.core.errors import ForeclickError
from foreclick.llm.load import open_model
from foreclick.llm.settings import ModelSettings


def test_importing_the_package_imports_no_back_end():
    code = "import sys, foreclick.llm; print(sorted({'httpx', 'torch'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_without_a_url_the_model_is_local(monkeypatch):
    local = Mock()
    monkeypatch.setitem(
        sys.modules, "foreclick.llm.vision", SimpleNamespace(choose_local_class=lambda _: local)
    )
    kwargs = {"enable_thinking": False}
    open_model(ModelSettings(model="small", max_tokens=9, extra_body={"chat_template_kwargs": kwargs}))
    local.assert_called_once_with(
        "small", max_tokens=9, temperature=0, chat_template_kwargs=kwargs, cache=ANY
    )


def test_a_missing_extra_gives_the_line_that_installs_it(monkeypatch):
    for module in ("local", "vision"):
        monkeypatch.delitem(sys.modules, f"foreclick.llm.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ForeclickError, match=r"Install the train extra: .*pip install"):
        open_model(ModelSettings(model="small"))
