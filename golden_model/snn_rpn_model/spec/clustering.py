"""The clustering's constants and settings, for the Python, the C and the soft-core's registers alike."""

from collections import namedtuple
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from snn_rpn_model.spec.config import NETWORK_FIELDS, Config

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
SURE_CUT = 112  # out of ONE: a valley that is not below this share of its limit gives a doubtful cut
UPRIGHT_SHAPE = 160  # the most that one walker's width is of the height, out of ONE
PAIR_SHAPE = 140  # the least that two walkers' is

# From here on, shares and gains are out of ONE, and distances and spikes of a cell are in 1/ONE.
BLOCK_SHIFT = 3  # a block of clutter is 8 cells a side
SURPRISE_GAIN = 448  # a cell is a surprise if its spikes, times this, pass the level
MOST_SURPRISES = 3  # that count in a frame, so that a new object hardly raises the level
CLUTTER_FALL = 128  # in each frame, as a share of the rise for one surprise
LONGEST_FALL = 255  # in frames; it keeps the product within 32 bits
CLUTTER_FLOOR = 2 * ONE  # a level sinks this far below 0, so that a short gust drops nothing
CLUTTER_CEILING = 192  # a cell with this many spikes for each pixel is never clutter
CLUTTER_CONTRAST = 512  # a track that has not travelled must be this much denser than the clutter
MOST_CONTRAST = 416  # but no denser than this share of `min_density`
STEADY_WOBBLE, STEADY_SHARE = 6 * ONE, 64  # a steady track wobbles by no more than this, plus a share of its girth
SHELTER_MARGIN = 3 * ONE
SHELTER_FRAMES = 4  # for which a missing track still gives shelter
SHELTERED_SHARE = 128  # of the level, which a sheltered cell must still reach
SHELTER_AREAS = 2  # bounds the work: all shelters together cover the layer this many times at most

REACH = ONE  # of a gate, beyond its track's box; a pixel more until its velocity is known
LEAST_GATE = 12 * ONE  # a tiny object may go further than its own size in a frame
STRANGER_DOUBT = 128  # the share added to the misfit of a track that has never been shown
DENSER_RATIO = 2  # such a track gives way to a piece that is this much denser, and does not fit it
SETTLED_AGE = 8  # from which a track may share a piece, and resists a change of size
SHARE_SLACK = 896  # by which a piece may fit two tracks worse than one
GUEST_FRAMES = 8  # a track that has been missing for longer shares none
JOIN_SLACK = 11 * ONE  # by which two pieces may fit a track worse than one
HEAVY_SHARE = 24  # of a track's spikes, from which a further piece may be a second object

COAST_FRAMES = 3  # for which a missing track moves on; then it waits
BORDER_FRAMES = 3  # for which a track may be missing at the border
LIFE_PER_SIGHTING = 2  # in frames: a track must be seen in over half of them to gain life, which noise is not
SHORT_LIFE = 16  # the most that it gains so, until it has travelled
EVIDENCE_FRAMES = 4  # over which a track's spikes are averaged
FIRST_EVIDENCE_FRAMES = 2  # a new track is credited with its piece's spikes this many times
WOBBLE_FRAMES = 8  # over which its misfit is averaged
DENSITY_MARGIN_PX = 3  # added to each side's length, so that a speck or a streak is not dense
PAST_SHARE = 8  # of its usual spikes, which a box's past weighs beyond `steady_spikes`
MOVE_BOOST, GROW_BOOST = 128, 112  # shares of the past's weight that a frame gains, to move a box or to grow it
GROW_GAIN, SHRINK_GAIN = 232, 224
MOST_RESIZE = 4 * ONE  # the most that a frame may ask of an edge, beyond the track's wobble
VELOCITY_GAIN = 56
SHARED_STEP = 12  # the share of its size by which a shared piece may move a track
SHARED_VELOCITY_GAIN = 24

FIT_DISTANCE, FIT_SHARE = 22 * ONE, 96  # a misfit over this, plus a share of the girth, is a jump
JOURNEY_FITS = 4  # frames with no jump that a journey takes
JOURNEY_WOBBLE, JOURNEY_GIRTH = 464, 24  # shares of the wobble and the girth by which it must pass `travel_px`
TRUSTED_FRAMES = 128  # for which a track is shown after a journey, however faint, so that a walker may stand still
STAYING_SHARE = 224  # of `min_spikes` and `min_density`, which keeps a box that is already shown
WAKE_RATIO = 4  # a track with this many times fewer spikes than usual is the wake of an object that has gone
COURSE_FRAMES = 56  # after a journey, in which a new track on its course takes over the id
COURSE_DOUBT = 8  # that course is known to one part in this many
SAME_SIZE_SHARE = 32  # by which the two may differ in width or else in height
MOST_SEARCHES = 8  # bounds the work: further new tracks of a frame get new ids
UNSEEN, SHOWN, TOO_FAINT, WAKE, TOO_SMALL, TOO_SPARSE = range(6)  # the verdicts on a track

# A strong candidate looks like an object, whatever the settings. No box depends on these, only the counters do.
STRONG_STRIDES = 2  # a track whose journey is this long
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
        spans = {parameter.name: parameter.metadata["span"] for parameter in NETWORK_FIELDS}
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
    Setting("clutter_rate", 0x5A, "Spikes by which one cell raises the level of the clutter", ONE),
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
    Rejection("clutter", 0x79, "Fired cells with fewer spikes than the clutter around them"),
)

if TYPE_CHECKING:
    Settings: TypeAlias = Any  # a type checker cannot see fields that come from a table
else:
    Settings = namedtuple("Settings", [setting.name for setting in CLUSTERING_SETTINGS])


def setting_codes(config: Config) -> Settings:
    return Settings(*(setting.code(config) for setting in CLUSTERING_SETTINGS))


def blocks_along(cells: int) -> int:
    return ((cells - 1) >> BLOCK_SHIFT) + 1


def strip_shift(pixels: int) -> int:
    """The bits to drop from a position, so that a side of this length has at most `STRIPS` strips."""
    return FRACTION_BITS + ((pixels - 1) // STRIPS).bit_length()
