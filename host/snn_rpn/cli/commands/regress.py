"""`snn-rpn regress`."""

from collections import Counter
from pathlib import Path

import click

from snn_rpn.support.extras import needs_extra
from snn_rpn_model.spec.errors import UserError


@click.command("regress")
@click.argument("names", nargs=-1, metavar="[BENCH]...")
@click.option("--simulator", type=click.Choice(["cxxrtl", "icarus", "verilator"]), default="cxxrtl", show_default=True)
@click.option(
    "--random",
    "configurations",
    type=click.IntRange(1),
    metavar="N",
    help="Instead of the benches, build N random cores and give them random streams.",
)
@click.option(
    "--events",
    type=click.IntRange(1),
    default=500_000,
    metavar="N",
    show_default=True,
    help="Events for each random core, at least.",
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the stimulus, or of the first random core."
)
@click.option("--waves", is_flag=True, help="Write waves beside each log, or for each random core that fails.")
@click.option(
    "-o", "--output", "folder", type=Path, default="build/regress", show_default=True, help="Folder for logs and waves."
)
def command(
    names: tuple[str, ...],
    simulator: str,
    configurations: int | None,
    events: int,
    seed: int,
    waves: bool,
    folder: Path,
) -> None:
    """Check the RTL against the golden model.

    BENCH is a cocotb bench, such as `core`, or one of its cases, such as `core/default`. With none, all run.
    """
    if configurations:
        if names or simulator != "cxxrtl":
            raise UserError("--random builds its own cores for cxxrtl, so it takes no BENCH and no other --simulator")
        failed = _run_random(range(seed, seed + configurations), events, folder / "random" if waves else None)
    elif click.get_current_context().get_parameter_source("events") != click.core.ParameterSource.DEFAULT:
        raise UserError("--events needs --random")
    else:
        failed = _run_benches(names, simulator, seed, waves, folder)
    if failed:
        raise SystemExit(1)


def _run_benches(names: tuple[str, ...], simulator: str, seed: int, waves: bool, folder: Path) -> int:
    with needs_extra("fpga"):
        from joblib import Parallel, delayed

        from snn_rpn_sim import coverage, runner, simulators

    if simulator not in simulators.installed():
        raise UserError(f"--simulator {simulator} needs {simulators.PROGRAMS[simulator]} on the PATH")
    known = runner.cases()
    for name in set(names) - {label for case in known for label in (case.bench, str(case))}:
        raise UserError(f"there is no bench {name!r}; the cases are {', '.join(map(str, known))}")
    chosen = [case for case in known if not names or {case.bench, str(case)} & set(names)]

    click.echo(f"Running {len(chosen)} cases on {simulator}; each is compiled on its first run...", err=True)
    jobs = (delayed(runner.run)(case, simulator, folder / simulator / str(case), seed, waves) for case in chosen)
    passed = failed = 0
    covered: set[str] = set()
    for case, outcome in zip(chosen, Parallel(n_jobs=-1, return_as="generator")(jobs), strict=True):
        click.echo(f"{'FAIL' if outcome.failed else 'ok':4}  {case}: {len(outcome.passed)} passed")
        for test, why in outcome.failed.items():
            click.echo(f"      {test}: {why}\n      see {outcome.log}")
        passed, failed = passed + len(outcome.passed), failed + len(outcome.failed)
        covered |= outcome.covered
    report = folder / simulator / "coverage.txt"
    report.write_text(
        "".join(f"{'hit' if name in covered else 'missed':6}  {name}\n" for name in sorted(coverage.CORNERS))
    )
    click.echo(f"{len(covered)} of {len(coverage.CORNERS)} corner cases hit: see {report}")
    click.echo(f"{passed} passed, {failed} failed")
    return failed


def _run_random(seeds: range, events: int, wave_folder: Path | None) -> int:
    with needs_extra("fpga"):
        from joblib import Parallel, delayed

        from snn_rpn_sim.soak.trial import run_trial

    click.echo(f"Compiling and running {len(seeds)} random cores...", err=True)
    waves = {seed: wave_folder / f"{seed}.vcd" for seed in seeds} if wave_folder else {}
    jobs = (delayed(run_trial)(seed, events, waves.get(seed)) for seed in seeds)
    totals: Counter[str] = Counter()
    builds, failed = set(), 0
    for trial in Parallel(n_jobs=-1, return_as="generator")(jobs):
        click.echo(f"{'FAIL' if trial.failure else 'ok':4}  seed {trial.seed}: {trial.shape}")
        if trial.failure:
            again = f"snn-rpn regress --random 1 --seed {trial.seed} --events {events} --waves"
            click.echo(f"      {trial.failure}\n      " + (f"see {trial.waves}" if trial.waves else f"again: {again}"))
        totals.update(trial.totals)
        builds.add(trial.shape)
        failed += bool(trial.failure)
    names = ("episodes", "events", "frames", "saturated_frames", "restless_frames", "settled_neurons", "proposals")
    counts = (f"{totals[name]:,} {name.replace('_', ' ')}" for name in (*names, "clocks"))
    click.echo(f"{len(builds)} different builds, {', '.join(counts)}")
    click.echo(f"{len(seeds) - failed} passed, {failed} failed")
    return failed
