"""A tagger inside other people's engines: Ray Data, Arrow and spaCy."""
