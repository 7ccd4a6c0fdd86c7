"""What turns sane events into boxes: the model, the simulated RTL, or anything else with these methods."""

from collections.abc import Callable
from typing import Protocol

from snn_rpn.support.extras import needs_extra
from snn_rpn_model.clustering import Clustering
from snn_rpn_model.network import Network
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.formats import Boxes, Events, Proposals


class Core(Protocol):
    """The event-driven layers, wherever they run. `Network` documents the methods."""

    @property
    def stats(self) -> dict[str, int]: ...
    def feed(self, events: Events) -> Proposals: ...
    def advance(self, t_us: int) -> Proposals: ...
    def flush(self) -> Proposals: ...
    def close(self) -> None: ...


class Backend(Protocol):
    """A running source of boxes."""

    @property
    def stats(self) -> dict[str, int]: ...
    def feed(self, events: Events) -> Boxes: ...
    def advance(self, t_us: int) -> Boxes: ...
    def flush(self) -> Boxes: ...
    def close(self) -> None: ...


# Starts a back end for a configuration and the time at which frame 1 begins. Its events have been through the view.
BackendFactory = Callable[[Config, int], Backend]


class HostClustered:
    """A core, with its proposals clustered on this machine."""

    def __init__(self, core: Core, config: Config, origin_us: int) -> None:
        self._core = core
        self._clustering = Clustering(config, origin_us)

    @property
    def stats(self) -> dict[str, int]:
        return self._core.stats | self._clustering.stats

    def feed(self, events: Events) -> Boxes:
        return self._clustering.feed(self._core.feed(events))

    def advance(self, t_us: int) -> Boxes:
        return self._clustering.feed(self._core.advance(t_us))

    def flush(self) -> Boxes:
        return self._clustering.feed(self._core.flush())

    def close(self) -> None:
        self._core.close()


class Model(HostClustered):
    """The golden model. Its `stages` do what `feed` does, for a caller that runs them side by side."""

    def __init__(self, config: Config, origin_us: int) -> None:
        network = Network(config, origin_us)
        super().__init__(network, config, origin_us)
        self.stages = [*network.stages, self._clustering.feed]


def _rtl(config: Config, origin_us: int) -> Backend:
    with needs_extra("fpga"):
        from snn_rpn_sim.compiled import CompiledCore

        return HostClustered(CompiledCore(config.network, origin_us), config, origin_us)


BACKENDS: dict[str, BackendFactory] = {"model": Model, "rtl": _rtl}
