"""Keeps a corrupt stamp, or a camera that restarts, from stopping the frames."""

from snn_rpn_model.plain.decoders import Word
from snn_rpn_model.spec.time_guard import LATE_BITS, LEAST_NEAR, PROBATION_SHIFT, TIME_REGISTERS, Stamp
from snn_rpn_model.spec.words import MAX_STEP_US, Kind


class TimeGuard:
    """Judges each witness of the time: a time-high word, or any word that has a whole stamp of its own.

    A witness within a frame of the last believed one is believed. After one far ahead, words wait for the next to
    bear it out. After one far behind, words count as now, until the clock either returns or has run on from there.
    The first is believed unless the next two both lie far behind it.

    Times are in steps of the high part. The words given are on a clock of their own, which never wraps.
    """

    def __init__(self, stamp: Stamp, frame_us: int) -> None:
        self._stamp, self._frame_us = stamp, frame_us
        self._near = max((frame_us >> stamp.low_bits) - 1, LEAST_NEAR)
        self._started = self._provisional = self._seconded = False
        self._believed = 0  # as the camera counts
        self._present = 0  # the same moment, on our clock
        self._ahead: int | None = None  # the witness that jumped ahead
        self._behind: int | None = None  # the first of those that lie far behind
        self._waiting: list[Word] | None = None  # a list while words have to wait
        self._given: list[Word] = []
        self._last_low = 0
        self.counts = dict.fromkeys(TIME_REGISTERS, 0)

    def feed(self, word: Word) -> list[Word]:
        self._given = []
        if word.kind == Kind.FLUSH:
            if self._ahead is not None:
                self._jump(self._ahead)
            self._release()
        elif word.kind == Kind.TIME or not self._stamp.low_bits:
            self._judge(word.t >> self._stamp.low_bits)
        if self._waiting is None:
            self._give(word)
        else:
            self._waiting.append(word)
            if len(self._waiting) > self._stamp.room_words:
                self._provisional = False
                self._give(self._waiting.pop(0))
        return self._given

    def lose_patience(self) -> list[Word]:
        """No word has come for long. If time did jump ahead, it has at least passed the end of the open frame."""
        self._given = []
        if self._ahead is None:
            self._release()
            return self._given
        gap_us = self._distance(self._believed, self._ahead) << self._stamp.low_bits
        step_us = min(gap_us, self._last_low + self._frame_us)
        return [Word((self._present << self._stamp.low_bits) + step_us, kind=Kind.TIME)]

    def _judge(self, witness: int) -> None:
        if not self._started:
            self._started, self._provisional, self._waiting = True, True, []
            self._believed = self._present = witness
        elif self._ahead is not None:
            if self._bears_out(self._ahead, witness):
                self._jump(self._ahead)
            else:
                self.counts["time_rejected"] += 1
            self._release()
            self._judge(witness)
        elif self._is_near(self._believed, witness) or self._is_ahead(witness):
            self._release()
            self.counts["time_rejected"] += self._behind is not None
            self._behind = None
            if self._is_near(self._believed, witness):
                self._present += self._signed_distance(self._believed, witness)
                self._believed = witness
            else:
                self._ahead, self._waiting = witness, []
        else:
            self._judge_behind(witness)

    def _judge_behind(self, witness: int) -> None:
        first = self._behind
        if first is None:
            self._behind, self._seconded = witness, False
        elif self._provisional:
            self.counts["time_rejected"] += 1
            self._believed, self._present, self._behind = first, first, None
            self._release()
            self._judge(witness)
        elif self._seconded and self._signed_distance(first, witness) > self._near >> PROBATION_SHIFT:
            self.counts["time_restarts"] += 1
            self._believed, self._behind = first, None
            self._judge(witness)
        elif self._signed_distance(first, witness) >= 0 or self._is_near(first, witness):
            self._seconded = True
        else:
            self.counts["time_rejected"] += 1
            self._behind, self._seconded = witness, False

    def _bears_out(self, ahead: int, witness: int) -> bool:
        is_beyond = self._distance(self._believed, witness) >= self._distance(self._believed, ahead)
        return not self._is_near(self._believed, witness) and (is_beyond or self._is_near(ahead, witness))

    def _jump(self, ahead: int) -> None:
        """In steps that the core cannot take for steps back."""
        self.counts["time_gaps"] += 1
        gap, longest = self._distance(self._believed, ahead), MAX_STEP_US >> self._stamp.low_bits
        while gap > longest:
            gap, self._present = gap - longest, self._present + longest
            self._give(Word(0, kind=Kind.TIME))
        self._believed, self._present = ahead, self._present + gap

    def _release(self) -> None:
        for word in self._waiting or []:
            self._give(word)
        self._waiting, self._ahead, self._provisional = None, None, False

    def _give(self, word: Word) -> None:
        self._last_low = 0 if word.kind == Kind.FLUSH else word.t % 2**self._stamp.low_bits
        self._given.append(word._replace(t=self._present << self._stamp.low_bits | self._last_low))

    def _is_near(self, start: int, witness: int) -> bool:
        return -self._near - 1 <= self._signed_distance(start, witness) <= self._near

    def _is_ahead(self, witness: int) -> bool:
        """A smaller stamp may have wrapped, and a far greater one may be a late one from before a wrap."""
        distance_us = self._distance(self._believed, witness) << self._stamp.low_bits
        is_late = distance_us >= 2**self._stamp.bits - 2**LATE_BITS
        return distance_us < 2**self._stamp.wrap_bits or (witness > self._believed and not is_late)

    def _distance(self, start: int, witness: int) -> int:
        return (witness - start) % 2**self._stamp.high_bits

    def _signed_distance(self, start: int, witness: int) -> int:
        half = 2 ** (self._stamp.high_bits - 1)
        return self._distance(start, witness + half) - half
