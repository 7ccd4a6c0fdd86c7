from pathlib import Path

import click

from snn_rpn.extras import needs_extra
from snn_rpn_model.spec.errors import UserError


@click.command("regress")
@click.argument("names", nargs=-1, metavar="[BENCH]...")
@click.option("--simulator", type=click.Choice(["cxxrtl", "icarus", "verilator"]), default="cxxrtl", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True, help="Of the stimulus, the idles and the stalls.")
@click.option("--waves", is_flag=True, help="Write waves beside each log.")
@click.option(
    "-o", "--output", "folder", type=Path, default="build/regress", show_default=True, help="Folder for logs."
)
def command(names: tuple[str, ...], simulator: str, seed: int, waves: bool, folder: Path) -> None:
    """Run the cocotb benches against the golden model.

    BENCH is a bench, such as `core`, or one of its cases, such as `core/default`. With none, all run.
    """
    from joblib import Parallel, delayed

    with needs_extra("fpga"):
        from snn_rpn_sim import runner, simulators

    if simulator not in simulators.installed():
        raise UserError(f"--simulator {simulator} needs {simulators.PROGRAMS[simulator]} on the PATH")
    known = runner.cases()
    for name in set(names) - {label for case in known for label in (case.bench, str(case))}:
        raise UserError(f"there is no bench {name!r}; the cases are {', '.join(map(str, known))}")
    chosen = [case for case in known if not names or {case.bench, str(case)} & set(names)]

    click.echo(f"Running {len(chosen)} cases on {simulator}; each is compiled on its first run...", err=True)
    jobs = (delayed(runner.run)(case, simulator, folder / simulator / str(case), seed, waves) for case in chosen)
    passed = failed = 0
    for case, outcome in zip(chosen, Parallel(n_jobs=-1, return_as="generator")(jobs), strict=True):
        click.echo(f"{'FAIL' if outcome.failed else 'ok':4}  {case}: {len(outcome.passed)} passed")
        for test, why in outcome.failed.items():
            click.echo(f"      {test}: {why}\n      see {outcome.log}")
        passed, failed = passed + len(outcome.passed), failed + len(outcome.failed)
    click.echo(f"{passed} passed, {failed} failed")
    if failed:
        raise SystemExit(1)
