"""The scorer service: features in; results, readings, incidents and notices out."""
