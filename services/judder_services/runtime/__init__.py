"""What every service stands on: settings, logs, metrics, HTTP and the bundles in use."""
