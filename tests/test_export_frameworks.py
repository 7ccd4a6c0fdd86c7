"""An export inside FuseSoC, LiteX and Amaranth."""

import os
import shutil
import sys
from pathlib import Path

from amaranth import ClockDomain, Fragment, Module
from amaranth.sim import Simulator
from amaranth_boards.ulx3s import ULX3S_25F_Platform

from exports import config_of, memory_file, needs, rtl, shell
from snn_rpn.export import Ip, RegionProposer
from snn_rpn_model.spec.words import FLUSH_WORD


@needs("iverilog")
@needs("verilator")
def test_fusesoc_simulates_and_lints_the_core(exported, tmp_path):
    shutil.copytree(exported("evt21"), tmp_path / "ip")
    scripts = Path(sys.executable).parent
    home = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CACHE", "CONFIG", "DATA")}

    def run(target):
        command = [scripts / "fusesoc", "--cores-root", "ip", "run", "--target", target, "snn-rpn:ip:top"]
        return shell(*command, cwd=tmp_path, env=os.environ | home)

    simulated, linted = run("sim"), run("lint")
    assert simulated.returncode == 0 and "PASS" in simulated.stdout, simulated.stdout + simulated.stderr
    assert linted.returncode == 0, linted.stdout + linted.stderr


SOC = """
from litex.build.generic_platform import GenericPlatform, Pins
from litex.build.io import CRG
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import wishbone
from top_litex import RegionProposer

platform = GenericPlatform("none", [("clk", 0, Pins(1))], name="soc")
soc = SoCMini(platform, clk_freq=100e6)
soc.crg = CRG(platform.request("clk"))
proposer, host = RegionProposer.add_to(soc, origin=0x9000_0000), wishbone.Interface()
soc.bus.add_master("host", host)
streams = {"sink": (proposer.sink, "valid ready data"), "source": (proposer.source, "valid ready data last")}
for name, (interface, fields) in {"host": (host, "adr dat_r sel cyc stb ack"), **streams}.items():
    for field in fields.split():
        signal = getattr(interface, field)
        platform.add_extension([(f"{name}_{field}", 0, Pins(len(signal)))])
        pin = platform.request(f"{name}_{field}")
        is_output = f"{name}.{field}" in "host.dat_r host.ack sink.ready source.valid source.data source.last"
        soc.comb += pin.eq(signal) if is_output else signal.eq(pin)
soc.finalize()
platform.finalize(fragment := soc.get_fragment())
platform.get_verilog(fragment, name="soc", regular_comb=False).write("soc.v")
print(*(source[0] for source in platform.sources))
"""
SOC_BENCH = """
module bench;
    reg clk = 0, reading = 0, valid = 0;
    wire [31:0] read_data, word;
    wire ack, ready, sends, last;
    soc soc(.clk(clk), .host_adr(30'h24000002), .host_dat_r(read_data), .host_sel(4'hf), .host_cyc(reading),
            .host_stb(reading), .host_ack(ack), .sink_valid(valid), .sink_ready(ready), .sink_data(64'h%x),
            .source_valid(sends), .source_ready(1'b1), .source_data(word), .source_last(last));
    always #5 clk = ~clk;
    always @(posedge clk) begin
        if (ack) $display("register %%h", read_data);
        if (ack) reading <= 0;
        if (ready) valid <= 0;
        if (sends) $display("packet %%h %%h", last, word);
    end
    initial begin
        #102 {reading, valid} = 2'b11;
        #20000 $finish;
    end
endmodule
"""


@needs("iverilog")
def test_a_litex_soc_reaches_the_registers_and_the_streams(exported, tmp_path):
    folder = exported("events")
    variables = {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}
    (tmp_path / "make_soc.py").write_text(SOC)
    result = shell(sys.executable, "make_soc.py", cwd=tmp_path, env=os.environ | variables)
    assert result.stdout.strip() == str(rtl(folder)), result.stderr
    (tmp_path / "bench.v").write_text(SOC_BENCH % FLUSH_WORD)
    shell("iverilog", "-o", "simulation", "soc.v", "bench.v", rtl(folder), cwd=tmp_path, check=True)
    # The sensor's size, and the empty frame that a flush closes.
    assert shell("vvp", "simulation", cwd=tmp_path, timeout=60).stdout.split("\n")[:2] == [
        "register 00200024",
        "packet 1 00000001",
    ]


def test_the_amaranth_component_gives_the_models_packets_in_its_parents_domain(exported):
    folder, m, received = exported("events"), Module(), []
    m.domains.sync = ClockDomain()
    m.submodules.proposer = proposer = RegionProposer(Ip(config_of(folder)))
    expected = memory_file(folder, "output")

    async def send(context):
        for word in [*memory_file(folder, "input"), FLUSH_WORD]:
            context.set(proposer.i.payload, word)
            context.set(proposer.i.valid, 1)
            await context.tick().until(proposer.i.ready)
        context.set(proposer.i.valid, 0)

    async def receive(context):
        context.set(proposer.o.ready, 1)
        async for _, _, valid, word in context.tick().sample(proposer.o.valid, proposer.o.payload):
            received.extend([word.last << 32 | word.data] * valid)
            if len(received) == len(expected):
                break

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(send)
    simulator.add_testbench(receive)
    for clocks in range(100, 20_000, 100):
        if len(received) < len(expected):
            simulator.run_until(clocks * 1e-8)
    assert received == expected


def test_on_a_platform_the_amaranth_component_is_the_exported_verilog(exported):
    folder, platform = exported("events"), ULX3S_25F_Platform()
    Fragment.get(RegionProposer(Ip(config_of(folder), "top")), platform)
    assert platform.extra_files == {"top.v": rtl(folder).read_text()}
