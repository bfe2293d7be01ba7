"""The map's content: an OpenStreetMap extract, the first database and the tiles."""
