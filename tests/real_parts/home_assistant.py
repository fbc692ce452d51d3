"""Home Assistant with MQTT alone, which prints each change of state as a JSON line.

Run it with Home Assistant's own Python: `python home_assistant.py FOLDER BROKER_PORT`. It ends
when its standard input does.
"""

import asyncio
import json
import logging
import sys
from pathlib import Path

from homeassistant import bootstrap, config_entries, core, loader, setup


def show(event):
    state = event.data["new_state"]
    change = {"entity": event.data["entity_id"], "state": state and state.state}
    print(json.dumps(change | dict(state.attributes if state else {})), flush=True)


async def main(folder, port):
    Path(folder, "configuration.yaml").touch()
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    # MQTT asks for these only for its setup dialog. They would open a port.
    hass.config.components.update({"http", "file_upload"})
    hass.bus.async_listen("state_changed", core.callback(show))
    assert await setup.async_setup_component(hass, "homeassistant", {})
    await hass.async_start()
    flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
    answers = {"broker": "127.0.0.1", "port": int(port)}
    flow = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
    assert flow["type"] == "create_entry", flow
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
