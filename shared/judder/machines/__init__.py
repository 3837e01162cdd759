"""What a user knows of a machine: its `parts`, and the `file` that describes a `fleet` of them."""
