"""All that fz keeps on disk: files written whole, folders that know what is theirs, and journals."""
