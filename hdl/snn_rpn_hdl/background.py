"""Thresholds that follow the background: each engine's habits and table, and their way to and from the learner."""

from amaranth import Mux, Signal, Value
from amaranth.lib import data, wiring

from snn_rpn_hdl.arithmetic import greater_of, pick, saturate
from snn_rpn_hdl.fabric import Fabric
from snn_rpn_hdl.learner import HABIT, Learner, background_of
from snn_rpn_hdl.memories import TABLE_LATENCY, table_lookup
from snn_rpn_hdl.neurons import NeuronBank
from snn_rpn_hdl.stages import Staged
from snn_rpn_hdl.stalls import StreamPipeline
from snn_rpn_model.spec import background as spec
from snn_rpn_model.spec.config import Config
from snn_rpn_model.spec.registers import allowance_words


class EngineBackground:
    """Beside one engine's bank: finds the `habit`, `threshold` and `least_count` of each of its items."""

    def __init__(self, pipe: StreamPipeline, config: Config, fabric: Fabric, number: int, bank: NeuronBank) -> None:
        self._pipe, self._config, self._number, self.bank = pipe, config, number, bank
        pipe.m.submodules[f"habits{number}"] = self._habits = fabric.neuron_ram(bank.depth, HABIT.size)
        addressed = bank.start_stage.next()
        pipe.m.d.comb += self._habits.read_address.eq(pipe.data(bank.address, bank.start_stage).at(addressed))
        self.habit = pipe.data(HABIT(self._habits.read_data), addressed.after(self._habits.latency))

    def look_up(self, median: Value, floor: Value, table_write: wiring.PureInterface) -> None:
        pipe, config, habit = self._pipe, self._config, self.habit.at(self.habit.stage)
        background = pipe.data(background_of(habit, median), self.habit.stage)
        grading = self.habit.stage.next()
        grade = background.at(grading)[spec.GRADE_SHIFT :]
        name, looked_up = f"allowances{self._number}", grading.after(TABLE_LATENCY)
        word = table_lookup(pipe.block, name, allowance_words(config), table_write, grade, pipe.advances)
        layout = data.StructLayout(
            {"threshold": spec.STORED_THRESHOLD_BITS, "least_count": spec.least_count_bits(config)}
        )
        flooring = looked_up.next_if_fast()
        allowance = pipe.data(layout(word), looked_up).at(flooring)
        potential = allowance.threshold << spec.THRESHOLD_SHIFT + spec.level_shift(config)
        self.threshold = pipe.data(greater_of(potential, floor), flooring)
        self.least_count = pipe.data(allowance.least_count, flooring)

    def store(self, write: Value, address: Value, habit: data.View) -> None:
        """The sweep after reset clears the habits too."""
        sweep, ram = self.bank.sweep, self._habits
        clears = Signal()
        self._pipe.m.d.comb += [
            clears.eq(sweep.clears & sweep.visits),
            ram.write.eq(write | clears),
            ram.write_address.eq(Mux(sweep.clears, sweep.address, address)),
            ram.write_data.eq(Mux(sweep.clears, 0, habit)),
        ]


def connect_learner(
    pipe: StreamPipeline, config: Config, learner: Learner, engines: list[EngineBackground], visits: list[Staged]
) -> None:
    """`visits` tells which engine holds the neuron of the poll. Each value is chosen early, to wait in one register."""

    def visited(values: list[Staged]) -> Staged:
        stage = values[0].stage
        choices = [(chosen.at(stage), value.at(stage)) for chosen, value in zip(visits, values, strict=True)]
        return pipe.data(pick(choices), stage)

    update, shift = engines[0].bank.update_stage, spec.level_shift(config)
    current = visited([pipe.data(engine.bank.present.current, update) for engine in engines])
    address = visited([pipe.data(engine.bank.update_address, update) for engine in engines])
    threshold = visited([pipe.data(engine.threshold.at(update), update) for engine in engines])
    start, storing = learner.start_stage, learner.output_stage.next_if_fast()
    pipe.m.d.comb += [
        learner.valid.eq(pick([(chosen.at(start), 1) for chosen in visits])),
        learner.seen.eq(saturate(current.at(start)[shift:], spec.LEVEL_BITS)),
        learner.habit.eq(visited([engine.habit for engine in engines]).at(start)),
        learner.threshold.eq(saturate(threshold.at(start)[shift:], spec.THRESHOLD_BITS)),
    ]
    new_habit = pipe.data(learner.new_habit, learner.output_stage)
    for engine, chosen in zip(engines, visits, strict=True):
        engine.store(chosen.at(storing), address.at(storing), new_habit.at(storing))
