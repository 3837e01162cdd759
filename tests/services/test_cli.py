import os
import socket
import subprocess
import sys

import psutil
import pytest

from judder.errors import InputError
from judder.simulation import Damage
from judder_services.cli.app import run
from judder_services.processes import JUDDER, child, free_port
from judder_services.runtime.settings import Settings, load_settings
from tests.support import flight, judder, judder_process, refusal, scored, write_parquet


@pytest.fixture
def healthy(tmp_path):
    return write_parquet(tmp_path / "healthy.parquet", flight(30))


def test_train_then_score(tmp_path, healthy):
    trained = judder_process(
        "train", write_parquet(tmp_path / "long.parquet", flight(90, seed=1)), "--out", tmp_path / "m", "--epochs", 2
    )
    assert "800 Hz" in trained.stdout
    assert "epoch 2" in trained.stderr
    broken = write_parquet(tmp_path / "broken.parquet", flight(30, damage=Damage("cut")))
    assert "broken.parquet" in judder_process("score", "--model", tmp_path / "m", broken, expect=1).stdout


def test_a_result_has_the_promised_fields(bundle, healthy):
    second = scored(bundle, healthy)[1]
    assert (second["start_s"], second["end_s"], second["source"]) == (0.64, 1.92, str(healthy))
    assert {"score", "novelty", "verdict", "alarm", "model"} <= second.keys()


def test_an_unreadable_file_does_not_stop_the_others_or_hide_an_alarm(bundle, healthy, tmp_path):
    broken = write_parquet(tmp_path / "broken.parquet", flight(30, damage=Damage("cut")))
    done = judder("score", "--model", bundle, tmp_path / "absent.csv", broken, expect=1)
    assert done.stderr == f"judder: {tmp_path}/absent.csv: No such file or directory\n"
    assert "broken.parquet" in done.stdout
    short = write_parquet(tmp_path / "short.parquet", flight(1))
    judder("score", "--model", bundle, tmp_path / "absent.csv", short, healthy, expect=2)
    assert "not enough data" in judder("score", "--model", bundle, short, healthy, expect=4).stdout
    assert "fine" in judder("score", "--model", bundle, healthy, expect=0).stdout


def test_mistakes_get_one_clear_line(healthy, tmp_path):
    assert "bundle.json is missing" in refusal("score", "--model", tmp_path, healthy)
    assert "No such file" in refusal("train", "absent.parquet", "--out", tmp_path / "m")
    assert "bad sensor id" in refusal("play", healthy, "--sensor", "a b")
    assert "JUDDER_INFLUX_URL" in refusal("serve", "recorder")
    assert "no service is called" in refusal("serve", "coffee")


@pytest.mark.parametrize("command", ["play {} --sensor s", "serve features"])
def test_an_unreachable_broker_gets_one_clear_line(healthy, command):
    address = f"127.0.0.1:{free_port()}"
    assert address in refusal(*command.format(healthy).split(), "--brokers", address, expect=3)


def test_flags_beat_variables_which_beat_secrets_which_beat_the_file(tmp_path, monkeypatch):
    config = tmp_path / "judder.toml"
    config.write_text('brokers = "a:1"\npartitions = 3\nthreads = 3\ntoken = "of the file"')
    (tmp_path / "judder_token").write_text("of the folder")
    (tmp_path / "judder_threads").write_text("5")
    for name, value in {"SECRETS_DIR": tmp_path, "BROKERS": "b:1", "THREADS": 4}.items():
        monkeypatch.setenv(f"JUDDER_{name}", str(value))
    settings = load_settings(config, brokers="c:1", host=None)
    assert settings.brokers == "c:1"
    assert settings.threads == 4
    assert settings.token.get_secret_value() == "of the folder"
    assert settings.partitions == 3
    assert settings.host == "127.0.0.1"
    assert Settings().threads == 1
    config.write_text("partitons = 3")
    with pytest.raises(InputError, match="partitons"):
        load_settings(config)


def test_the_settings_file_is_named_by_a_flag_or_a_variable_and_stays_out_of_the_environment(tmp_path):
    config = tmp_path / "judder.toml"
    config.write_text(f'registry = "{tmp_path}/registry"')
    assert "give --registry" in refusal("models", "list")
    assert judder("models", "list", env=os.environ | {"JUDDER_CONFIG": str(config)}).stderr == "nothing to show\n"
    with pytest.raises(SystemExit, match="0"):
        run(["--config", str(config), "models", "list"])
    assert "JUDDER_CONFIG" not in os.environ


def test_the_help_groups_the_commands_and_imports_nothing_heavy():
    done = judder_process("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    words = ["Everyday use:", "  score ", "Operating a fleet:", "  serve ", "Research:", "  reproduce "]
    assert sorted(words, key=done.stdout.index) == words
    imported = {line.rpartition(" ")[2] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "torch", "pydantic", "kafka"}


def test_the_broker_listens_on_loopback_and_ends_with_its_command():
    port = free_port()
    with child([*JUDDER, "broker", f"--port={port}"], stdout=subprocess.PIPE) as process:
        assert b"ready" in process.stdout.readline()
        (broker,) = psutil.Process(process.pid).children()
        assert [c.laddr for c in broker.net_connections() if c.status == "LISTEN"] == [("127.0.0.1", port)]
        assert "cannot listen" in refusal("broker", "--port", port)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_demo_finds_the_failing_drone_and_leaves_nothing_behind():
    demo = subprocess.Popen(
        [*JUDDER, "demo", "--seconds", "5"], stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    assert "Incidents: 1, on drone-4." in demo.communicate(timeout=300)[0]
    assert demo.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(demo.pid, 0)


@pytest.mark.parametrize(("module", "library"), [("offline.file_scoring", "matplotlib"), ("console.service", "numba")])
def test_a_heavy_library_is_not_loaded_where_it_is_of_no_use(module, library):
    check = f"import sys, judder_services.{module}; assert '{library}' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
