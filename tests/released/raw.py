"""Reads what a release stored without judder's own readers, and compares the two."""

import json

import msgspec


def read_json(path):
    return json.loads(path.read_bytes())


def bundle_id(release, kind):
    return read_json(release / "bundles" / kind / "bundle.json")["id"]


def records(moment, topic):
    """The `key` and `value` of each message on a topic. `moment` is a release's folder `earlier` or `later`."""
    return msgspec.msgpack.decode((moment / f"{topic}.msgpack").read_bytes())


def values(moment, topic):
    return [record["value"] for record in records(moment, topic)]


def json_lines(moment, topic):
    return [json.loads(line) for value in values(moment, topic) for line in value.splitlines()]


def assert_whole(decoded, stored):
    """Every stored field is there with its value. Fields that were added later do not matter."""
    plain = json.loads(msgspec.json.encode(decoded))
    assert _only_stored_fields(plain, stored) == stored


def _only_stored_fields(decoded, stored):
    if isinstance(decoded, dict) and isinstance(stored, dict):
        return {name: _only_stored_fields(value, stored[name]) for name, value in decoded.items() if name in stored}
    if isinstance(decoded, list) and isinstance(stored, list) and len(decoded) == len(stored):
        return list(map(_only_stored_fields, decoded, stored))
    return decoded
