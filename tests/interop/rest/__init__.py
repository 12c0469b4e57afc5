"""bergy as a client of the REST catalogs that people have, each played by a profile before `bergy serve`."""
