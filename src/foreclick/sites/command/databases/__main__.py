"""Drop the databases of the owner that is named. `cleanup_command` gives the words that run this."""

import os
import sys
from contextlib import closing

from foreclick.core.errors import ForeclickError
from foreclick.sites.command.databases import URL_VARIABLE, connect
from foreclick.sites.command.databases.address import DatabaseAddress
from foreclick.sites.command.databases.owners import drop_owned, wait_for_end

if __name__ == "__main__":
    try:
        with closing(connect(DatabaseAddress.parse(os.environ[URL_VARIABLE]))) as server:
            wait_for_end(server, sys.argv[1], seconds=60)
            drop_owned(server, sys.argv[1])
    except ForeclickError as error:
        sys.exit(str(error))
