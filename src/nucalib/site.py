"""Where a telescope stands, and so which sky it sees through the Earth."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from nucalib.errors import InputError
from nucalib.io.yaml_files import parse_settings
from nucalib.release_layout import SITE_FILE, find_tables

# Up to this height above the horizon, the ice or water still stops the muons.
HORIZON_MARGIN_DEG = 5.0
_MEND = f"put a {SITE_FILE} beside the uptime folder, with a line such as 'latitude_deg: 36.27'"
UNKNOWN_SITE = f"The atmospheric flux needs the telescope's latitude; {_MEND}."


@dataclass(frozen=True)
class Site:
    """The latitude is NaN if the release doesn't state it. Fits to the data alone need none."""

    latitude_deg: float

    @property
    def declination_range(self) -> tuple[float, float]:
        """In degrees: the sky that is below the horizon, or the margin, for part of each day."""
        if math.isnan(self.latitude_deg):
            return -90.0, 90.0
        reach = 90 + HORIZON_MARGIN_DEG
        return max(-reach - self.latitude_deg, -90.0), min(reach - self.latitude_deg, 90.0)

    def sees(self, dec_deg: float) -> bool:
        """Whether neutrinos, and not muons, can be the background at a declination."""
        south, north = self.declination_range
        return south - 1e-9 <= dec_deg <= north + 1e-9

    @property
    def atmospheric_rule(self) -> str:
        """Why a declination that the site doesn't see is refused."""
        south, north = self.declination_range
        side = f"north of {south:g}" if south > -90 else f"south of {north:g}"
        return (
            f"the atmospheric neutrino background holds only {side} deg, where muons don't dominate"
        )

    def require_sight(self, name: str, dec: float, mend: str) -> None:
        """Refuse a modelled background at a declination, in radians, where it is mostly muons."""
        if not self.sees(math.degrees(dec)):
            raise InputError(
                f"{name} lies at {math.degrees(dec):.4g} deg, but {self.atmospheric_rule}; {mend}."
            )

    def require_pole(self, analysis: str) -> None:
        """For what needs the exposure within a day, which tables in declination give only there."""
        if math.isnan(self.latitude_deg):
            raise InputError(f"{analysis} needs the telescope's latitude; {_MEND}.")
        if abs(self.latitude_deg) < 90:
            raise InputError(
                f"{analysis} needs a telescope at a pole; at latitude {self.latitude_deg:g} deg a "
                "source rises and sets, and the release's tables hold only for steady ones."
            )


SOUTH_POLE = Site(-90.0)


def read_site(release: Path) -> Site:
    """What the release's site.yaml states; without one, IceCube is known by its seasons' names."""
    tables = find_tables(release)
    if not (file := tables["site"].get(SITE_FILE)):
        is_icecube = all(re.match(r"IC\d", season) for season in tables["uptime"])
        return SOUTH_POLE if is_icecube else Site(math.nan)
    with file.open() as stream:
        latitude = parse_settings(stream.read(), file).get("latitude_deg")
    if isinstance(latitude, bool) or not isinstance(latitude, int | float):
        raise InputError(f"{file} needs a line such as 'latitude_deg: 36.27', with north positive.")
    if not abs(latitude) <= 90:
        raise InputError(f"{file}: latitude_deg is {latitude}; it lies between -90 and 90.")
    return Site(float(latitude))
