"""What travels on the topics. Every format carries its version in the field `v`; see docs/formats.md."""
