"""The gateway service: frames in over HTTP and MQTT, and out to Kafka."""
