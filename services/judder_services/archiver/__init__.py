"""The archiver service: frames, incidents and notices to the archive. A partition is committed once it is published."""
