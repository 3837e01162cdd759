"""All that touches Faust and Kafka."""
