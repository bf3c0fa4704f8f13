"""One HTML page, which needs no other file and no network, for a saved run or sweep."""
