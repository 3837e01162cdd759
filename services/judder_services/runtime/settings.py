"""Settings, from flags, then `JUDDER_*` variables, then files of secrets, then one TOML file."""

import os
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, FilePath, SecretStr, ValidationError, field_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SecretsSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)
from typing_extensions import override

from judder.errors import InputError

if TYPE_CHECKING:
    from judder.storage import Store


class Settings(BaseSettings):
    """Made directly, it has its arguments and the defaults. Only `load_settings` looks at the outside world."""

    model_config = SettingsConfigDict(env_prefix="JUDDER_", env_ignore_empty=True, use_attribute_docstrings=True)

    brokers: str = Field(default="127.0.0.1:9092", pattern=r"^[^,\s/]+:\d{1,5}(,[^,\s/]+:\d{1,5})*$")
    """Kafka bootstrap servers, as host:port, separated by commas."""
    kafka_tls: bool = False
    """Connect with TLS. Naming a CA or a certificate turns this on."""
    kafka_ca_file: FilePath | None = None
    """The CA that signed the brokers' certificates, if the system does not know it."""
    kafka_cert_file: FilePath | None = None
    """A client certificate, for mutual TLS."""
    kafka_key_file: FilePath | None = None
    """Its key, if that is a file of its own."""
    kafka_username: str | None = None
    """Turns SASL on."""
    kafka_password: SecretStr = SecretStr("")
    """The SASL password."""
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "SCRAM-SHA-512"
    """PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512."""
    topic_prefix: str = Field(default="judder", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    """The start of every topic's and consumer group's name."""
    partitions: int = Field(default=12, ge=1)
    """Partitions of new topics: the most workers that a service can use."""
    replication: int | None = Field(default=None, ge=1)
    """Replicas of new topics, which are not made until as many brokers are up. By default 3, or all that are up."""
    retention_hours: float = Field(default=168, gt=0)
    """How long new topics keep their messages. Features are kept for a day at most."""
    checkpoint_s: float = Field(default=5, gt=0)
    """Time between checkpoints: the most work that a crash makes a service repeat."""
    session_timeout_s: float = Field(default=10, ge=1, le=60)
    """How long a dead worker keeps its partitions."""
    park_after_s: float = Field(default=300, gt=0)
    """Silence after which a sensor's state leaves memory. It is read back when the sensor returns."""
    forget_after_days: float = Field(default=30, gt=0)
    """Silence after which a sensor's state is deleted, unless it is expected or has an open incident or notice."""

    host: str = "127.0.0.1"
    """The address that services listen on."""
    token: SecretStr = SecretStr("")
    """What sensors must present to the gateway. Beyond loopback it needs 16 characters or more."""
    console_token: SecretStr = SecretStr("")
    """What people must present to the console. It is as long, and must differ from the sensors' token."""
    metrics_token: SecretStr = SecretStr("")
    """If set, what Prometheus must present at /metrics."""
    threads: int = Field(default=1, ge=1)
    """Threads for scoring. More workers do better than more threads."""
    max_sensor_series: int = Field(default=2000, ge=0)
    """The most sensors for which one scorer exports scores. Incidents and other trouble are always exported."""
    silent_after_s: float = Field(default=30, gt=0)
    """Silence after which a sensor is shown as silent, or three of its usual pauses if that is longer."""
    expected_sensors: str = ""
    """Patterns, separated by commas, of sensors whose silence always pages, even while their machine is idle."""
    intermittent_sensors: str = ""
    """Patterns of sensors whose silence never pages, such as drones that upload their logs."""

    gateway_bytes_per_s: int = Field(default=1_000_000, ge=1)
    """The most that one sensor may send, on average over 30 s."""
    gateway_timeout_s: float = Field(default=10, gt=0)
    """How long an HTTP request waits for Kafka before it is told to try again."""
    mqtt_url: str | None = Field(default=None, pattern=r"^mqtts?://[^/@]+$")
    """An MQTT 5 broker for the gateway to subscribe to, as mqtt://host:port or mqtts://host:port."""
    mqtt_topic: str = "judder/frames/#"
    """The subscription. Give each gateway its own part: a shared subscription would reorder frames."""
    mqtt_client_id: str = "judder-gateway"
    """Names the session, so it must stay the same across restarts. Of the gateways that share it, one is active."""
    mqtt_username: str | None = None
    """The MQTT user."""
    mqtt_password: SecretStr = SecretStr("")
    """The MQTT password."""
    mqtt_ca_file: FilePath | None = None
    """The CA that signed the MQTT broker's certificate, if the system does not know it."""

    registry: str | None = None
    """A folder or s3:// address for bundles and their assignments."""
    registry_poll_s: float = Field(default=2, gt=0)
    """How often services look for a promotion."""
    archive: str | None = None
    """A folder or s3:// address for frames, incidents and feedback."""
    archive_flush_s: float = Field(default=600, gt=0)
    """How much time goes into one file. Kafka holds the frames until it is published."""
    archive_retention_days: float | None = Field(default=None, gt=0)
    """Frames older than this are deleted, except around incidents. By default all are kept."""
    archive_around_incidents_s: float = Field(default=600, ge=0)
    """How much is kept for good before and after each incident."""

    influx_url: str | None = Field(default=None, pattern=r"^https?://")
    """Where the recorder writes."""
    influx_token: SecretStr = SecretStr("")
    """An InfluxDB token that may write to the bucket."""
    influx_org: str = "judder"
    """The InfluxDB organisation."""
    influx_bucket: str = "judder"
    """The InfluxDB bucket or database. It must exist."""

    @field_validator("*")
    @classmethod
    def _tidy_secret(cls, value: object) -> object:
        """`echo` and editors end a secret with a newline. An HTTP client would refuse it, and quote it in its error."""
        if not isinstance(value, SecretStr):
            return value
        secret = value.get_secret_value().strip("\r\n")
        if not secret.isprintable():
            raise ValueError("it holds a line break or another control character")
        return SecretStr(secret)

    def secrets(self) -> list[str]:
        """Return the value of each secret that is set, so that the log can hide it."""
        return [value.get_secret_value() for _, value in self if isinstance(value, SecretStr) and value]

    def store(self, name: Literal["registry", "archive"]) -> "Store":
        """Open the registry's or the archive's store, or raise an `InputError` that says how to set it."""
        from judder.storage import Store

        url = self.registry if name == "registry" else self.archive
        if not url:
            raise InputError(f"this needs the {name}: give --{name} or set JUDDER_{name.upper()}")
        return Store(url)

    @classmethod
    @override
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Return the user's settings, or raise an `InputError`. `config` is a TOML file; a flag of None was not given."""
    values = _read_toml(config) if config else {}
    values |= SecretsSettingsSource(Settings, os.environ.get("JUDDER_SECRETS_DIR"))()
    values |= EnvSettingsSource(Settings)()
    values |= {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**values)
    except ValidationError as error:
        causes = (f"setting {problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise InputError("; ".join(causes)) from None  # pydantic's own text quotes the values, which may be secret


def _read_toml(config: Path) -> dict[str, Any]:
    if not config.is_file():
        raise InputError(f"{config}: there is no such settings file")
    try:
        return TomlConfigSettingsSource(Settings, config)()
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{config}: not valid TOML: {error}") from error
