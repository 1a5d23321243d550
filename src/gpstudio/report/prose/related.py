"""What the report says of related targets and cheaper levels."""

from collections.abc import Iterable, Iterator

from gpstudio.gp.summary import JointSummary
from gpstudio.report.formatting import number, percent
from gpstudio.report.prose.draft import Draft
from gpstudio.report.tables.related import modelled, title
from gpstudio.report.translation import Translator
from gpstudio.study.result import Borrowing, Quantity, StudyResult


def verdict(result: StudyResult, say: Translator) -> list[str]:
    """Whether borrowing was kept, and what it gained. Empty if nothing was offered."""
    joint, borrowing = result.summary.joint, result.borrowing
    if borrowing is None:
        return []
    if joint is None:
        return [say("related.verdict.not-tried", names=_names(borrowing.quantities, say))]
    names = _names((overlap.quantity for overlap, _ in modelled(result)), say)
    return list(_gains(joint, borrowing, names, say))


def _gains(joint: JointSummary, found: Borrowing, names: str, say: Translator) -> Iterator[str]:
    def amount(rmse: float) -> str:
        return say.amount(number(rmse, joint.rmse_alone))

    errors = {"alone": amount(joint.rmse_alone), "joint": amount(joint.rmse_joint)}
    kind = "targets" if found.test_pairing is None else "levels"
    outcome = "kept" if joint.used else "measured-only" if joint.uses_measured else "dropped"
    sentences = [say(f"related.verdict.{kind}.{outcome}", names=names, **errors)]
    if joint.uses_measured and joint.rmse_measured is not None:
        sentences.append(say(f"related.verdict.{kind}.measured", rmse=amount(joint.rmse_measured)))
    yield say.sentences(*sentences)
    if (given := found.given_measured) is not None:
        yield say(
            "related.verdict.on-test",
            rows=given.rows,
            rmse=amount(given.rmse),
            without=amount(given.rmse_without),
            coverage=percent(given.coverage),
        )
    if found.test_pairing and found.cv_pairing and outcome != "dropped":
        test, cv = found.test_pairing, found.cv_pairing
        yield say(
            f"related.verdict.{'paired' if test.paired + cv.paired else 'unpaired'}",
            test=test.paired,
            test_rows=test.rows,
            cv=cv.paired,
            cv_rows=cv.rows,
            rmse=amount(joint.rmse_joint if joint.used else joint.rmse_alone),
        )


def _names(quantities: Iterable[Quantity], say: Translator) -> str:
    return say.spaced(say.listed([title(each, say) for each in quantities]))


def describe(draft: Draft) -> None:
    """The subsection of the methods."""
    result, options, found = draft.result, draft.result.options, draft.result.borrowing
    if found is None or result.summary.joint is None:
        return
    cheap = [each.level is not None for each in found.quantities]
    draft.heading("borrowing-method")
    draft.write(
        draft("/related.method.targets") if not all(cheap) else None,
        draft("/related.method.levels") if any(cheap) else None,
        draft("/related.method.model"),
        draft("/related.method.choice"),
        draft(f"/related.method.{'refitted' if found.in_folds else 'folds-alone'}"),
    )
    draft.write(
        draft("/related.method.whole-rows") if not all(cheap) else None,
        draft("/related.method.cheap-rows") if any(cheap) else None,
        draft("/related.method.groups") if options.group else None,
        draft("/related.method.time") if options.time else None,
        draft("/related.method.sampled", used=found.apart.used, available=found.apart.available)
        if found.in_folds and found.apart.sampled
        else None,
        draft("/related.method.baselines") if result.comparison else None,
    )


def report(draft: Draft) -> None:
    """The subsection of the results."""
    if lines := verdict(draft.result, draft.say):
        draft.subsection("borrowing", lines, "borrowing", "related")
