"""A serial port on a simulated board's own time, for runs that must repeat exactly: faults, and measured rates."""

from collections import deque
from collections.abc import Callable

from snn_rpn_model.spec.packets import BAUD
from snn_rpn_sim.board import SimulatedBoard

STEP_S = 40 * 10 / BAUD  # 40 bytes


class Cable:
    """Has what the driver uses of a pyserial port. `latency_s` is the USB bridge's, there and back.

    `to_board` and `to_host` may be replaced, to spoil the bytes on their way.
    """

    def __init__(self, board: SimulatedBoard, timeout: float, latency_s: float = 0) -> None:
        self.board, self.timeout, self._latency_s = board, timeout, latency_s
        self.to_board: Callable[[bytes], bytes] = bytes
        self.to_host: Callable[[bytes], bytes] = bytes
        self._under_way: deque[tuple[float, bytes]] = deque()
        self._arrived = bytearray()

    def now_s(self) -> float:
        return self.board.status.now_ns / 1e9

    @property
    def in_waiting(self) -> int:
        return len(self._arrived)

    def write(self, data: bytes) -> None:
        self.board.run(0, self.to_board(data))

    def read(self, size: int) -> bytes:
        deadline_s = self.now_s() + self.timeout
        while len(self._arrived) < size and self.now_s() < deadline_s:
            answer = self.to_host(self.board.run(round(STEP_S * self.board.model.clock_hz)))
            self._under_way.append((self.now_s() + self._latency_s, answer))
            while self._under_way and self._under_way[0][0] <= self.now_s():
                self._arrived += self._under_way.popleft()[1]
        data = bytes(self._arrived[:size])
        del self._arrived[:size]
        return data
