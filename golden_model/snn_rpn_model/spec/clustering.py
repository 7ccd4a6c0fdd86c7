"""The clustering's constants and settings, for the Python, the C and the soft-core's registers alike."""

from collections import namedtuple
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from snn_rpn_model.spec.config import Config

# Every whole number here with a name in capitals is in the C too, under that name.
X, Y = 0, 1
FRACTION_BITS = 8  # of a share, and of a position in pixels
ONE = 1 << FRACTION_BITS
FULL_SCORE = 100
NO_ID = -1  # of a box that belongs to no track
MAX_ID = 2**30 - 1  # after which ids start again from 1
EVEN_ODDS_WINDOWS = 2  # a union of this many windows gets half of the full score

MAX_CUT_DEPTH = 3  # bounds the work: a group gives at most eight pieces
VALLEY_DOUBT = 3  # spikes added to a valley, so that a chance gap in a faint object is not one
VALLEY_SCALE = 24  # a gap narrower than a piece's other side over this is texture, not a valley
LEAST_SPIKES = 2  # of a piece
UPRIGHT_WIDTH, UPRIGHT_HEIGHT = 2, 3  # the widest shape of one walker
PAIR_WIDTH, PAIR_HEIGHT = 3, 2  # two walkers who have met are narrower than this

EVIDENCE_FRAMES = 4  # over which a track's spikes are averaged
FIRST_EVIDENCE_FRAMES = 2  # a new track is credited with its piece's spikes this many times
LIFE_PER_SIGHTING = 2  # in frames: a track must be seen in over half of them to gain life, which noise is not
LIFE_TO_SHARE = 4  # the life that two tracks need to share a piece
TRUSTED_FRAMES = 128  # for which a track is shown after a journey, however faint, so that a walker may stand still
WAKE_RATIO = 4  # a track with this many times fewer spikes than usual is the wake of an object that has gone
OUTWARD_SHIFT = 2  # an edge that moves outwards also goes a quarter of the way that is left
VELOCITY_SHIFT = 3  # the velocity gains an eighth of both edges' steps, which is a quarter of the centre's
SMEAR_SHIFT = 2  # each edge of a box is drawn in by a quarter of a frame's movement

# A strong candidate looks like an object, whatever the settings. No box depends on these, only the counters do.
STRONG_FITS, STRONG_STRIDES = 6, 2  # a track that has fitted its piece in so many frames on end, and gone this far
FIT_SHIFT = 2  # a piece fits if its edges are off by no more, in all, than a quarter of the width plus the height
STRONG_WINDOWS, STRONG_QUARTERS = 6, 3  # a union of this many windows, which fill this much of their rectangle

STRIPS = 64  # along each axis of the index of tracks; no result depends on it

CONSTANTS = {name: value for name, value in dict(globals()).items() if name.isupper() and type(value) is int}


@dataclass(frozen=True)
class Setting:
    """A parameter of `Config`, which gives its default and its range. Its code is its value times `scale`, rounded."""

    name: str
    address: int  # of its register in a soft-core
    meaning: str
    scale: int = 1

    @property
    def code_meaning(self) -> str:
        return self.meaning if self.scale == 1 else f"{self.meaning}, out of {self.scale}"

    @property
    def bits(self) -> int:
        spans = {parameter.name: parameter.metadata["span"] for parameter in fields(Config)}
        least, most = spans[self.name]
        if least < 0:
            raise ValueError(f"the setting {self.name} may be negative, but registers are unsigned")
        return round(most * self.scale).bit_length()

    def code(self, config: Config) -> int:
        return round(getattr(config, self.name) * self.scale)


# New settings go last: the order is that of the C's `snn_settings`.
CLUSTERING_SETTINGS = (
    Setting("trim", 0x50, "Share of a box's spikes cut from its left and from its right", ONE),
    Setting("trim_vertical", 0x51, "Share cut from its top and from its bottom", ONE),
    Setting("valley", 0x52, "Depth of a dip that parts two upright objects", ONE),
    Setting("stagger", 0x53, "The same for objects that lie corner to corner", ONE),
    Setting("memory_frames", 0x54, "Frames for which an unseen object is remembered"),
    Setting("steady_spikes", 0x55, "Spikes at which a frame weighs as much as a box's past"),
    Setting("min_spikes", 0x56, "Spikes in a frame that make a box"),
    Setting("min_density", 0x57, "Spikes per pixel that a box also needs", ONE),
    Setting("travel_px", 0x58, "A journey this long makes a box of a fainter object"),
    Setting("min_area", 0x59, "Least area of a box, in pixels"),
)


class Rejection(NamedTuple):
    """A count of candidates that gave no box. A candidate is a piece or a track in one frame."""

    name: str
    address: int  # of its register in a soft-core
    meaning: str

    @property
    def counter(self) -> str:
        """Its name among the registers, and in `stats`."""
        return f"rejected_{self.name}"


# A candidate counts for the first rule that rejects it. The order is that of the C's `snn_rejected`.
REJECTIONS = (
    Rejection("max_objects", 0x70, "Pieces dropped because their frame had too many"),
    Rejection("max_objects_heavy", 0x71, "Of those, the ones with min_spikes or more"),
    Rejection("min_spikes", 0x72, "Candidates with too few spikes"),
    Rejection("min_spikes_strong", 0x73, "Of those, the ones that looked like objects"),
    Rejection("wake", 0x74, "Candidates with far fewer spikes than their track had before"),
    Rejection("min_area", 0x75, "Candidates with too small an area"),
    Rejection("min_area_strong", 0x76, "Of those, the ones that looked like objects"),
    Rejection("min_density", 0x77, "Candidates with too few spikes for their area"),
    Rejection("min_density_strong", 0x78, "Of those, the ones that looked like objects"),
)

if TYPE_CHECKING:
    Settings: TypeAlias = Any  # a type checker cannot see fields that come from a table
else:
    Settings = namedtuple("Settings", [setting.name for setting in CLUSTERING_SETTINGS])


def setting_codes(config: Config) -> Settings:
    return Settings(*(setting.code(config) for setting in CLUSTERING_SETTINGS))


def strip_shift(pixels: int) -> int:
    """The bits to drop from a position, so that a side of this length has at most `STRIPS` strips."""
    return FRACTION_BITS + ((pixels - 1) // STRIPS).bit_length()
