"""Work on data that is already there: scoring files, replaying the past and playing recordings."""
