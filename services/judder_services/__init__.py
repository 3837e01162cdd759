"""The `judder` command and the services that run on Kafka."""
