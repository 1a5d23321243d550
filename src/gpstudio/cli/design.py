"""`gpstudio design`: a first batch of experiments, with no data."""

from gpstudio.bayesopt.options import DesignOptions
from gpstudio.cli.arguments import Command
from gpstudio.cli.suggest import show
from gpstudio.cli.terminal import Terminal
from gpstudio.locales import message


def design(options: DesignOptions, terminal: Terminal) -> None:
    with terminal.progress() as progress:
        progress(message("study.progress.start"), 0, 1)
        from gpstudio.api.suggest import destination, plan_design

        destination(None, options)
        plan = plan_design(progress=progress, **dict(options))
        progress(message("study.progress.write"), 0, 1)
        saved = plan.save()
    show(plan, *saved, terminal)


COMMAND = Command("experiments.command.design", (), DesignOptions, design)
