"""The vocabulary: types, protocols, the tree and the action grammar. Nothing here does I/O on a site."""
