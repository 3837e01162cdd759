"""The quadcopter and the gearmotor obey their physics."""

import re

import numpy as np
import pytest
from scipy.signal import butter, hilbert, sosfiltfilt, welch

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation import DAY_S, Accelerometer, Fault, FlightPlan, Gearmotor, Leg, Quadcopter, Wear, flight_plan
from judder.simulation.gearmotor_defects import INNER_RACE_ORDER, OUTER_RACE_ORDER
from judder.simulation.gearmotor_tones import PINION_TEETH, WHEEL_TEETH
from tests.support import ROOT


def spectrum(signal, rate_hz, bin_hz):
    """Frequencies, and the power in each bin summed over the axes."""
    hz, density = welch(np.atleast_2d(signal), rate_hz, nperseg=round(rate_hz / bin_hz))
    return hz, density.sum(axis=0) * bin_hz


def peak_hz(signal, rate_hz, low_hz, high_hz, bin_hz=0.5):
    hz, power = spectrum(signal, rate_hz, bin_hz)
    in_band = (hz >= low_hz) & (hz <= high_hz)
    return hz[in_band][power[in_band].argmax()]


def band_rms(frame, low_hz, high_hz, bin_hz=1.0):
    hz, power = spectrum(frame.samples, frame.rate_hz, bin_hz)
    return np.sqrt(power[(hz >= low_hz) & (hz <= high_hz)].sum())


def velocity_mm_s(frame):
    hz, power = spectrum(frame.samples, frame.rate_hz, 2.0)
    band = (hz >= 10) & (hz <= 1000)
    return 1000 * np.sqrt((power[band] / (2 * np.pi * hz[band]) ** 2).sum())


def envelope(frame, low_hz, high_hz):
    band = butter(4, (low_hz, high_hz), "bandpass", fs=frame.rate_hz, output="sos")
    return np.abs(hilbert(sosfiltfilt(band, frame.samples[0])))


def flown(plan, fault=None, unit=0, **options):
    craft = Quadcopter(unit, **options)
    craft.fault = fault
    return Frame.joined(list(craft.fly(plan))), craft


def hover(seconds=20, **options):
    return FlightPlan((Leg("hover", seconds),), **options)


def motor(fault=None, unit=0, **options):
    machine = Gearmotor(unit, **options)
    machine.fault = fault
    return machine


@pytest.mark.parametrize("unit", range(3))
def test_rotors_beat_at_the_difference_of_their_speeds(unit):
    frame, craft = flown(hover(60, wind_ms=0), unit=unit)
    speeds_hz = craft.track.rotors_hz.mean(axis=1)
    amplitude = envelope(frame, 65, 95)
    beat_hz = peak_hz(amplitude, 800, 0.2, 15, bin_hz=0.1)
    assert np.abs(np.subtract.outer(speeds_hz, speeds_hz) - beat_hz).min() < 0.15
    assert amplitude.std() > 0.25 * amplitude.mean()


def test_a_payload_moves_the_rotor_lines_and_not_the_resonances():
    light, craft = flown(hover(60))
    heavy, _ = flown(hover(60, payload=0.3))
    light_hz = peak_hz(light.samples, 800, 60, 100)
    heavy_hz = peak_hz(heavy.samples, 800, 60, 100)
    assert heavy_hz / light_hz == pytest.approx(1.3**0.5, rel=0.05)
    for frame in light, heavy:
        assert peak_hz(frame.samples, 800, 35, 60, 1) == pytest.approx(craft.structure.modes_hz[0], rel=0.05)


def test_a_draining_battery_takes_more_throttle_for_the_same_speed():
    full, fresh = flown(hover(charge=1))
    low, drained = flown(hover(charge=0.2))
    np.testing.assert_allclose(fresh.track.rotors_hz, drained.track.rotors_hz)
    assert 1.08 < low.conditions["throttle"].mean() / full.conditions["throttle"].mean() < 1.2


def test_hard_manoeuvres_move_the_body_by_about_one_g_below_five_hertz():
    frame, craft = flown(FlightPlan((Leg("aggressive", 30, effort=1),)))
    slow = sosfiltfilt(butter(4, 5, fs=800, output="sos"), frame.samples[2])
    assert 7 < np.abs(slow - 9.81).max() < 12
    assert band_rms(frame, 6, 20) < band_rms(frame, 0, 5) / 5
    assert np.ptp(craft.track.rotors_hz, axis=0).max() > 25


def test_a_flight_begins_and_ends_at_rest_and_lands_with_a_bump():
    frame, _ = flown(flight_plan(60, seed=2))
    assert frame.length == 48_000
    for still in frame.cut(0, 1200), frame.cut(47_200, 48_000):
        assert not still.conditions["throttle"].any()
        assert still.samples.std(axis=1).max() < 0.1
    touchdown = round(55.5 * 800)
    assert frame.samples[2, touchdown : touchdown + 32].mean() > 9.81 + 4


def test_a_chipped_propeller_shakes_at_its_own_speed_which_is_higher():
    healthy, sound = flown(hover(wind_ms=0))
    chipped, craft = flown(hover(wind_ms=0), Fault("chipped-propeller", rotor=2))
    ratios = craft.track.rotors_hz.mean(axis=1) / sound.track.rotors_hz.mean(axis=1)
    assert ratios == pytest.approx([1, 1, 1.07, 1], abs=0.01)
    assert peak_hz(chipped.samples, 800, 20, 400) == pytest.approx(craft.track.rotors_hz[2].mean(), abs=0.5)
    assert band_rms(chipped, 70, 95) > 4 * band_rms(healthy, 70, 95)
    assert chipped.conditions["throttle"].mean() > healthy.conditions["throttle"].mean()


def assert_moved_and_no_louder(healthy, loose, mount_hz, order_bands_hz):
    assert (loose.samples.std(axis=1) <= 1.001 * healthy.samples.std(axis=1)).all()
    assert band_rms(loose, 0, np.inf) < band_rms(healthy, 0, np.inf)
    for band_hz in order_bands_hz:
        assert band_rms(loose, *band_hz) < 1.01 * band_rms(healthy, *band_hz)
    before_hz = np.array([0.96, 1.04]) * mount_hz
    assert band_rms(loose, *before_hz) < 0.8 * band_rms(healthy, *before_hz)
    assert band_rms(loose, *0.79 * before_hz) > 1.3 * band_rms(healthy, *0.79 * before_hz)


@pytest.mark.parametrize("unit", range(4))
def test_a_loose_mount_moves_a_resonance_of_a_quadcopter_and_is_no_louder(unit):
    healthy, craft = flown(hover(), unit=unit)
    loose, _ = flown(hover(), Fault("loose-mount"), unit)
    assert_moved_and_no_louder(healthy, loose, craft.mount.modes_hz[0], [(74, 86), (150, 170)])


@pytest.mark.parametrize("unit", range(4))
def test_a_loose_mount_moves_a_resonance_of_a_gearmotor_and_is_no_louder(unit):
    machine = motor(unit=unit)
    loose = motor(Fault("loose-mount"), unit).run(4)
    orders_hz = [(25 * order - 2, 25 * order + 2) for order in (1, 2, 3, PINION_TEETH)]
    assert_moved_and_no_louder(machine.run(4), loose, machine.mount.modes_hz[0], orders_hz)


def test_a_craft_warms_in_flight_and_cools_at_rest():
    _, craft = flown(hover(300), rate_hz=50)
    warm_c = craft.temperature_c(craft.time_s)
    craft.rest(1200)
    assert craft.temperature_c(craft.time_s) < warm_c - 10
    frame = next(craft.fly(hover()))
    assert (frame.start_ns, frame.first_sample) == (1500 * 10**9, 0)


def test_without_a_filter_the_blade_pass_folds_down():
    filtered, craft = flown(hover(wind_ms=0), rate_hz=200)
    folded, _ = flown(hover(wind_ms=0), rate_hz=200, accelerometer=Accelerometer(anti_alias=False))
    alias_hz = 200 - 2 * craft.track.rotors_hz.mean()
    assert band_rms(folded, alias_hz - 6, alias_hz + 6) > 3 * band_rms(filtered, alias_hz - 6, alias_hz + 6)


@pytest.mark.parametrize("rpm", [120, 900, 1500])
def test_the_mesh_follows_the_shaft_while_hum_and_housing_stay_put(rpm):
    machine = motor()
    frame = machine.run(4, rpm)
    mesh_hz = PINION_TEETH * rpm / 60
    assert peak_hz(frame.samples, 25_600, 0.8 * mesh_hz, 1.05 * mesh_hz) == pytest.approx(mesh_hz, rel=0.01)
    assert peak_hz(frame.samples, 25_600, 92, 108) == 100
    assert peak_hz(frame.samples, 25_600, 2600, 3600, 25) == pytest.approx(machine.structure.modes_hz[2], rel=0.03)


def test_the_mesh_has_sidebands_from_both_gears_and_many_from_a_damaged_tooth():
    healthy = motor().run(4)
    damaged = motor(Fault("damaged-tooth")).run(4)

    def beside_mesh(frame, offset_hz):
        return band_rms(frame, 575 + offset_hz - 2, 575 + offset_hz + 2)

    assert beside_mesh(healthy, 25) > 2 * beside_mesh(healthy, 17)
    assert beside_mesh(healthy, 25 * PINION_TEETH / WHEEL_TEETH) > 1.5 * beside_mesh(healthy, 17)
    assert beside_mesh(damaged, 100) > 4 * beside_mesh(healthy, 100)


@pytest.mark.parametrize(("kind", "order"), [("outer-race", OUTER_RACE_ORDER), ("inner-race", INNER_RACE_ORDER)])
@pytest.mark.parametrize("rpm", [120, 1500])
def test_a_pitted_race_shows_in_the_envelope_at_its_order(kind, order, rpm):
    amplitude = envelope(motor(Fault(kind), rate_hz=12_800).run(8, rpm), 2500, 5000)
    line_hz = order * rpm / 60
    assert peak_hz(amplitude, 12_800, 0.7 * line_hz, 1.3 * line_hz, 0.125) == pytest.approx(line_hz, rel=0.02)


def test_only_the_inner_race_is_modulated_by_the_shaft():
    def share_at_shaft_speed(kind):
        frame = motor(Fault(kind)).run(4)
        hz, power = spectrum(envelope(frame, 2500, 5000), 25_600, 1)
        return power[abs(hz - 25) < 2].sum() / power[hz > 5].sum()

    assert share_at_shaft_speed("inner-race") > 10 * share_at_shaft_speed("outer-race")


def test_balls_slip_by_one_or_two_percent():
    amplitude = envelope(motor(Fault("outer-race")).run(8, 600), 2000, 9000)
    loud = np.flatnonzero(amplitude > 0.15 * amplitude.max())
    onsets = loud[1:][np.diff(loud) > 200]
    intervals = np.diff(onsets)
    usual = np.median(intervals)
    between_neighbours = intervals[intervals < 1.5 * usual]  # a faint impact may be missed
    assert 0.01 < between_neighbours.std() / usual < 0.02


def test_imbalance_raises_the_first_order_and_misalignment_the_second():
    assert peak_hz(motor(Fault("imbalance")).run(2).samples, 25_600, 5, 200) == 25
    assert peak_hz(motor(Fault("misalignment")).run(2).samples, 25_600, 5, 200) == 50


def test_wear_is_flat_for_long_then_raises_impacts_and_at_last_velocity():
    machine = motor()
    machine.wear = Wear(20 * DAY_S, 40 * DAY_S)
    new = machine.burst(0, 1)
    sound = machine.burst(19 * DAY_S, 1)
    pitted = machine.burst(31 * DAY_S, 1)
    failed = machine.burst(40 * DAY_S, 1)
    assert band_rms(sound, 2500, 9000) == pytest.approx(band_rms(new, 2500, 9000), rel=0.25)
    assert band_rms(failed, 2500, 9000) > 3 * band_rms(pitted, 2500, 9000) > 6 * band_rms(new, 2500, 9000)
    assert velocity_mm_s(pitted) < 1.15 * velocity_mm_s(new) < velocity_mm_s(failed) / 3
    assert (failed.start_ns, failed.first_sample) == (40 * 86_400 * 10**9, 0)


def test_the_offset_follows_the_temperature_through_the_day():
    machine = motor(rate_hz=1000)
    times_s = np.arange(48) * 3600.0
    offsets = np.array([machine.burst(at_s, 1).samples.mean(axis=1) for at_s in times_s])
    temperatures_c = [machine.temperature_c(at_s) for at_s in times_s]
    assert np.ptp(temperatures_c) > 8
    assert np.abs(np.corrcoef(temperatures_c, offsets.T)[0, 1:]).max() > 0.95


def test_the_level_of_a_band_does_not_depend_on_the_rate():
    slow = motor(rate_hz=3200).run(4)
    fast = motor(rate_hz=51_200).run(4)
    for band_hz in (20, 110), (150, 450), (500, 1000):
        assert band_rms(slow, *band_hz) == pytest.approx(band_rms(fast, *band_hz), rel=0.1)


def test_samples_do_not_depend_on_how_a_run_is_cut():
    rpm = np.linspace(600, 1500, 3 * 12_800)
    whole = motor(Fault("inner-race", growth_s=3), rate_hz=12_800).run(3, rpm)
    machine = motor(Fault("inner-race", growth_s=3), rate_hz=12_800)
    parts = [machine.run(len(part) / 12_800, part) for part in np.split(rpm, [1, 5000, 20_001])]
    np.testing.assert_array_equal(Frame.joined(parts).samples, whole.samples)
    assert parts[2].runs_into(parts[3])


def test_samples_do_not_depend_on_how_a_flight_is_cut():
    (long,) = Quadcopter().fly(flight_plan(30), frame_s=30)
    short = Frame.joined(list(Quadcopter().fly(flight_plan(30), frame_s=0.37)))
    np.testing.assert_array_equal(long.samples, short.samples)
    np.testing.assert_array_equal(long.conditions["throttle"], short.conditions["throttle"])


def test_the_unit_fixes_the_build_and_the_seed_the_run():
    first = Gearmotor(1, seed=0)
    again = Gearmotor(1, seed=1)
    other = Gearmotor(2, seed=0)
    assert first.structure.modes_hz[0] == again.structure.modes_hz[0] != other.structure.modes_hz[0]
    assert not np.array_equal(first.run(0.1).samples, again.run(0.1).samples)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: flown(hover(), Fault("outer-race")), "choose from chipped-propeller, loose-mount"),
        (lambda: Fault("chipped-propeller", rotor=4), "no rotor 4"),
        (lambda: flight_plan(10), "from 30 to 3600 s"),
        (lambda: Leg("loop", 3), "no leg is called loop"),
        (lambda: motor().run(1, [1500, 1500]), "one for each of the 25600 samples"),
        (lambda: motor().run(0), "not a usable number of samples"),
        (lambda: motor().burst(-1, 1), "cannot begin at -1 s"),
        (lambda: Wear(5, 5), "must set in before"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_the_documented_examples_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/simulation.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
