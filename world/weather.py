"""Turns wttr.in's report into categories and numbers."""

import json
from dataclasses import dataclass
from urllib.parse import quote

from storage.settings.catalog import Sky
from storage.settings.services import WeatherSettings
from world.web import SourceError, download

# The service's list of codes is open, so an unknown code gives no category.
_CODES: dict[Sky, set[int]] = {
    "clear": {113},
    "cloudy": {116, 119, 122},
    "fog": {143, 248, 260, *range(125, 141, 3), *range(146, 162, 3)},
    "rain": {176, 185, 263, 266, 281, 284, 293, 296, 299, 302, 305, 308, 311, 314, 353, 356, 359},
    "snow": {179, 182, 227, 230, 317, 320, 323, 326, 329, 332, 335, 338, 350, 362, 365, 368, 371, 374, 377},
    "storm": {200, 386, 389, 392, 395},
}
COLD_CELSIUS = 5
WARM_CELSIUS = 22
WINDY_KMH = 30


@dataclass(frozen=True)
class Weather:
    skies: list[Sky]
    celsius: int
    place: str


def fetch_weather(settings: WeatherSettings) -> Weather:
    return read_weather(download(f"{settings.url.rstrip('/')}/{quote(settings.location, safe='')}?format=j1"))


def read_weather(body: bytes) -> Weather:
    try:
        reply = json.loads(body)
        report = reply.get("data", reply)
        now = report["current_condition"][0]
        code, celsius = int(now["weatherCode"]), round(float(now["temp_C"]))
        wind = float(now.get("windspeedKmph", 0))
        areas = report.get("nearest_area")
        place = str(areas[0]["areaName"][0]["value"])[:60] if areas else ""
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise SourceError("the reply is not a weather report (an unknown place, or a spent quota)") from None
    skies = [sky for sky, codes in _CODES.items() if code in codes]
    if celsius <= COLD_CELSIUS:
        skies.append("cold")
    if celsius >= WARM_CELSIUS:
        skies.append("warm")
    if wind >= WINDY_KMH:
        skies.append("wind")
    return Weather(skies, celsius, place)
