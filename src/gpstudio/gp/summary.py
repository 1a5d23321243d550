"""What a fitted model is, as plain data that a report or a paper can state."""

from dataclasses import dataclass
from typing import Literal

from gpstudio import registry
from gpstudio.display import Displayed
from gpstudio.engine.families import Family
from gpstudio.engine.posterior import Form
from gpstudio.gp.target import TransformName
from gpstudio.locales import Message, message

MethodName = Literal["exact", "vecchia"]
InferenceName = Literal["gaussian", "laplace", "ep", "label-regression"]
Noise = Literal["constant", "varying", "known", "none"]
# The columns as they are; their ranks; absolute differences in rank; or with learned combinations.
View = Literal["columns", "ranks", "steps", "projection"]


@dataclass(frozen=True)
class Structure:
    """The form of a model, without its learned values."""

    family: str  # a name in `gpstudio.registry`, or "custom" for the user's own kernel object
    nu: float | None = None  # Matérn smoothness
    ard: bool = False  # one length scale per column, or one for all
    trend: bool = False  # plus a linear kernel
    detail: bool = False  # plus a second, shorter-range Matérn 3/2 kernel with its own scales
    periodic: str | None = None  # plus a periodic kernel on this column
    warped: bool = False  # numeric inputs pass through learned Box-Cox powers
    transform: TransformName = "identity"
    noise: Noise = "constant"  # "none" for simulators and classifiers
    robust: bool = False  # outlying rows are given more noise
    likelihood: str = "gaussian"  # a name in `gpstudio.registry`
    view: View = "columns"  # how the main kernel sees the inputs
    additive: bool = False  # plus a kernel that is nearly a sum of one function of each column
    nugget: bool = False  # plus an effect of each sample, which its repeats share
    screened: tuple[str, ...] = ()  # on a wide table, the only columns with their own length scale
    related: int = 0  # how many other outputs it is modelled jointly with

    @property
    def correlation(self) -> Family | None:
        """The main kernel's, if that is stationary."""
        if self.family not in registry.FAMILIES:
            return None
        family: Family = registry.lookup(self.family)(self.nu)
        return family

    @property
    def title(self) -> Message:
        family = self.correlation
        return message(f"model.family.{self.family}") if family is None else family.title

    @property
    def traits(self) -> list[Message]:
        """What sets it apart within its family, in a few words each."""
        has = {
            "related": self.related,
            "ard": self.ard and not self.screened,
            "shared": self.correlation and not self.ard,
            "screened": self.screened,
            self.view: self.view != "columns",
            "additive": self.additive,
            "trend": self.trend,
            "detail": self.detail,
            "periodic": self.periodic is not None,
            "nugget": self.nugget,
            "warped": self.warped,
            self.transform: self.transform != "identity",
            self.noise: self.noise in ("varying", "known"),
            "robust": self.robust,
            self.likelihood: self.likelihood in ("censored", "count"),
        }
        values = {"column": self.periodic, "count": len(self.screened)}
        return [message(f"model.trait.{name}", **values) for name, shown in has.items() if shown]

    @property
    def carries_on(self) -> bool:
        """Whether its mean goes on changing beyond the data."""
        return self.trend or self.periodic is not None or not self.correlation

    @property
    def plain_ard(self) -> bool:
        """Whether one length scale per column tells the whole of each column's part."""
        more = self.trend or self.detail or self.additive or self.periodic is not None
        return self.ard and not (more or self.related) and self.view == "columns"


@dataclass(frozen=True)
class Equation:
    text: Message  # the sentence that introduces it
    latex: str


@dataclass(frozen=True)
class Hyperparameter:
    name: str  # worded by the catalogue key "model.hyperparameter.<name>"
    value: float  # on the scaled inputs and target that the kernel sees
    in_user_units: float | None = None  # None where it has no unit, or none that is the user's
    column: str | None = None
    label: str | None = None  # the class, in a model with one latent function per class


@dataclass(frozen=True)
class Relevance:
    """ℓ⁻² shares on inputs per training standard deviation, largest first."""

    names: tuple[str, ...]
    shares: tuple[float, ...]
    by_component: bool = False  # the names are PCA or kernel-PCA components
    borrowed: bool = False  # from the best ARD candidate, as the chosen model is not `plain_ard`


@dataclass(frozen=True)
class Candidate:
    """One model that the automatic choice tried. Scores are leave-one-out; lower is better."""

    structure: Structure
    rows: int  # how many training rows it was scored on
    scores: dict[str, float]  # each key is worded by "model.score.<key>"
    chosen: bool


@dataclass(frozen=True)
class MemberSummary:
    """One Gaussian process of an average."""

    weight: float
    structure: Structure
    kernel: str
    formula: str
    kernel_equations: tuple[Equation, ...]


@dataclass(frozen=True)
class RelatedSummary:
    """Another target, or a cheaper level, and its correlations with the model's own target."""

    name: str
    rows: int
    correlation: float  # of the two modelled functions, over the training inputs
    residual_correlation: float | None  # of their errors in one row, if enough rows have both


@dataclass(frozen=True)
class JointSummary:
    """What a joint model with related outputs gained. The errors are leave-one-out."""

    used: bool  # whether it predicts; otherwise the model is the target's own fit
    uses_measured: bool  # whether values that are measured in a new row improve its prediction
    related: tuple[RelatedSummary, ...]
    rmse_alone: float  # of the target's own fit
    rmse_joint: float  # with whole rows left out
    rmse_measured: float | None  # given the rows' other values, if enough rows have some


@dataclass(frozen=True, repr=False)
class ModelSummary(Displayed):
    """A fitted model in the user's terms. Of an average, it describes the leading member.

    Attributes
    ----------
    kernel, formula : str
        The fitted kernel as text, and its form in LaTeX.
    hyperparameters : tuple of Hyperparameter
        Each has a `name`, a `value`, the same `in_user_units`, and perhaps a `column`.
    relevance : Relevance or Message
        The columns' `names` and `shares`, or the reason why there are none.
    candidates, members : tuple
        The models that were tried, and those of an average with their weights.
    outliers : tuple of int
        Positions among the training rows.
    joint : JointSummary or None
        What related outputs gained.
    notes : tuple of Message
    """

    structure: Structure
    kernel: str  # the fitted kernel as a formula, in no language
    formula: str  # its form, in LaTeX
    kernel_equations: tuple[Equation, ...]  # they define the formula's parts
    likelihood_equations: tuple[Equation, ...]
    inference: InferenceName
    method: MethodName  # how it was learned
    predictor: Form  # how it predicts
    priors: bool
    calibrated: bool  # intervals or probabilities were calibrated by leave-one-out
    rows: int
    log_marginal_likelihood: float
    jitter: float
    hyperparameters: tuple[Hyperparameter, ...]
    relevance: Relevance | Message  # or the reason why there is none
    candidates: tuple[Candidate, ...] = ()
    outliers: tuple[int, ...] = ()  # positions in the training rows
    notes: tuple[Message, ...] = ()
    target_range: tuple[float | None, float | None] | None = None  # where predictions stay
    censored: tuple[int, int] = (0, 0)  # how many rows lie below their limit, and above it
    members: tuple[MemberSummary, ...] = ()  # of an average, the leading one first
    blanks_unknown: bool = False  # predictions are averaged over blank inputs
    hyperparameter_doubt: bool = False  # predictions carry the doubt about the hyperparameters
    joint: JointSummary | None = None  # if it was fitted beside related outputs
