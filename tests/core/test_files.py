import pytest

from foreclick.core.errors import ForeclickError
from foreclick.core.files import locked


def test_a_folder_is_held_by_one_command_at_a_time(tmp_path):
    with locked(tmp_path), pytest.raises(ForeclickError, match="Another command"), locked(tmp_path):
        pass
    with locked(tmp_path):
        assert not list(tmp_path.glob("[!.]*"))
