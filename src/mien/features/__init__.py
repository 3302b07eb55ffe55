"""Named extractors, each of which turns a recording into tracks."""
