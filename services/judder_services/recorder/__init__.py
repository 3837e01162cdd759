"""The recorder service: results, incidents and notices to InfluxDB, with every write confirmed."""
