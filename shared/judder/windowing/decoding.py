"""Messages off the topic of features: checked, and brought up to today's version."""

from collections.abc import Callable
from contextlib import suppress

from judder.errors import InputError
from judder.messages.checks import check_name
from judder.messages.features import VERSION, Features, FeaturesMessage, Retirement
from judder.messages.packing import unpack, version_of
from judder.windowing.feature_checks import check_features
from judder.windowing.features_v1 import FeaturesV1, WindowV1, upgrade
from judder.windowing.profile import Profile

ProfileOf = Callable[[str | None], Profile | None]  # takes a bundle's id
_WHAT = "features message"
_RETIREMENT_BYTES = 200  # a retirement is shorter than this, so a longer message is not decoded twice


def decode_features_or_retirement(data: bytes, profile_of: ProfileOf) -> FeaturesMessage:
    """Decode any message from the topic, or raise an `InputError` if the features service cannot have made it."""
    if len(data) < _RETIREMENT_BYTES:
        with suppress(InputError):
            retirement = unpack(data, Retirement, what=_WHAT, version=VERSION)
            check_name(retirement.sensor)
            return retirement
    item = decode_features(data, profile_of)
    window = item.window
    if isinstance(window, WindowV1) and window.retires:
        return Retirement(sensor=window.sensor, at_ns=window.start_ns, epoch=window.epoch, index=window.index)
    return item


def decode_features(data: bytes, profile_of: ProfileOf) -> Features:
    """Decode the features of one window, or raise an `InputError`."""
    if version_of(data, what=_WHAT) == 1:
        old = unpack(data, FeaturesV1, what=_WHAT)
        item = upgrade(old, profile_of(old.window.model))
    else:
        item = unpack(data, Features, what=_WHAT, version=VERSION)
    check_features(item, profile_of(item.window.model))
    return item
