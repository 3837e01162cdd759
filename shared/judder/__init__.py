"""Messages, recordings, signal processing and simulation: all of judder that needs neither torch nor Kafka."""
