"""A device's MQTT topics, and the discovery messages that make entities of them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

from edge_shape.sinks.broker import ROOT, digest


def zone_topic(topic: str, zone: str | None) -> str:
    """What the topics of a zone's counts and events start with. None is the whole view."""
    return topic if zone is None else f"{topic}/zones/{quote(zone, safe='')}"


def discovery_topic(topic: str, component: str = "+", entity: str = "+") -> str:
    """An entity's topic, or with the defaults a filter for all of this device's."""
    return f"homeassistant/{component}/{_device_id(topic)}/{entity}/config"


def discovery_messages(topic: str, zones: Iterable[str]) -> dict[str, str]:
    """Four entities for the whole view and four for each zone, by topic."""
    device = {
        "identifiers": [_device_id(topic)],
        "name": topic.removeprefix(f"{ROOT}/"),
        "model": "edge-shape",
    }
    messages = {}
    for zone in (None, *zones):
        for component, key, name, config in _entities(zone_topic(topic, zone), zone):
            entity = key if zone is None else f"{_identifier(zone, zone)}_{key}"
            messages[discovery_topic(topic, component, entity)] = json.dumps(
                {
                    "name": name if zone is None else f"{zone} {name.lower()}",
                    "unique_id": f"{_device_id(topic)}_{entity}",
                    # An event entity that came back would set off its automations again.
                    **({} if component == "event" else {"availability_topic": f"{topic}/status"}),
                    "device": device,
                    "origin": {"name": "edge-shape"},
                    **config,
                }
            )
    return messages


def _entities(topic: str, zone: str | None) -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    counts = {"state_topic": f"{topic}/counts"}
    sensor = counts | {"state_class": "measurement", "unit_of_measurement": "faces"}
    occupancy = {
        "value_template": "{{ 'ON' if value_json.present else 'OFF' }}",
        "device_class": "occupancy",
    }
    present = {"value_template": "{{ value_json.present }}", "icon": "mdi:account-multiple"}
    facing = {"value_template": "{{ value_json.facing }}", "icon": "mdi:eye"}
    events = {
        "state_topic": f"{topic}/events",
        "value_template": "{{ dict(value_json, event_type=value_json.type) | to_json }}",
        "event_types": ["enter", "leave", *([] if zone else ["nod", "shake"])],
    }
    yield "binary_sensor", "occupancy", "Occupancy", counts | occupancy
    # Stored entities have the key "faces", and automations refer to them by it.
    yield "sensor", "faces", "Present", sensor | present
    yield "sensor", "facing", "Facing", sensor | facing
    yield "event", "event", "Event", events


def _device_id(topic: str) -> str:
    return f"edge_shape_{_identifier(topic.removeprefix(f'{ROOT}/'), topic)}"


def _identifier(name: str, whole: str) -> str:
    """The digest keeps apart names that differ only in characters that an id may not hold."""
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)}_{digest(whole.encode())}"
