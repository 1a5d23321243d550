"""Every threshold of the automatic choice, with its reason. Gains are in log likelihood."""

FEWEST_ROWS = 3  # two rows cannot tell signal from noise

# How closely hyperparameters are fitted
NAMED_TOLERANCE = 1e-3  # a regression that was asked for by name, and is compared with nothing
NAMED_LABEL_TOLERANCE = 0.01  # labels say less, so their optimum is flatter
TEXTBOOK_LABEL_TOLERANCE = 1e-4  # without priors the likelihood has long, nearly level ridges
CANDIDATE_TOLERANCE = 0.15  # candidates need only be close enough to compare
LABEL_CANDIDATE_TOLERANCE = 0.2
LABEL_REFIT_TOLERANCE = 1.0  # on more rows, from the optimum on a sample
FINAL_SITE_TOLERANCE = 0.004  # moves a probability by less than its calibration can resolve
ROUNDING_NOISE = 1e-6  # of the target's variance: with more noise, rounding cannot matter

# How many rows a step may use, since an exact fit costs their cube
SEARCH_ROWS = {"exact": 1200, "vecchia": 4000}
LABEL_SEARCH_ROWS, LABEL_REFIT_ROWS = 900, 1800  # sites take several factorisations a step
EXACT_SITE_ROWS = 1500  # on no more, exact sites settle sooner than sparse ones
ROWS_PER_CLASS = 12  # but a sample must still show every class
FEW_CLASSES = 4  # beyond them, a latent function for each costs more than it gains on a large table

# The first start: the best of a few, lest the optimiser settle for calling the signal noise
SCAN_ROWS = 400  # enough to show a quick wave, and cheap beside one fit
SCAN_SHRINKS = (0.0, 1.2, 2.4, 3.6)  # how far below the prior's centre log length scales start
SCAN_NOISES = (0.02, 0.4)  # a precise and a noisy measurement
LABEL_SCAN_SHRINKS = (0.0, 1.3, 2.6)
LABEL_SCAN_COLUMNS = 6  # among more, no table is dense enough to show fine detail

# The fewest rows on which a move can be told from chance
ROWS_FOR_TRANSFORMS = 8
ROWS_FOR_OUTLIERS = 10
ROWS_FOR_EXTRAS = 20  # a warp or a period
ROWS_FOR_VARYING_NOISE = 40  # a variance needs more rows than a mean
ROWS_FOR_LABEL_WARP = 40
ROWS_FOR_DETAIL = 60  # a second set of length scales

# When a move is worth trying
WARP_LEVELS = 4  # fewer distinct values leave a warp little to do
TRANSFORM_SPAN = 2.0  # over a narrower ratio of targets a transform is nearly linear
COLUMNS_FOR_FRESH_TREND = 3  # among more, a second start rarely ends elsewhere
UNEXPLAINED_SHARE = 0.1  # of the variance; with less left, no column has been overlooked
LEAST_NOISE_SPREAD = 0.2  # a noise curve whose log varies less changes no interval
NOISE_SHARE = 0.1  # of the squared error; below it, varying noise does not pay for a large refit
GROSS_SHARE = 0.02  # of the squared error in one row, which pays for a large refit

# Columns that a fit has overlooked
COLUMNS_FOR_RESTART = 6  # among fewer, the optimiser finds them itself
RESTART_FALSE_ALARM = 0.3  # it costs one more candidate, which must still earn its place
SHORT_SCALE = 1.0  # in the column's standard deviations: it resolves a bend or two

# Wide tables
ARD_COLUMNS = 150  # beyond this, a length scale for each is slow, and lost among the idle ones
WIDE_COLUMNS = 20  # with more, and over half as many as rows, a few may be worth picking out
MOST_SCREENED, ROWS_PER_SCREENED_COLUMN = 15, 8  # so that each length scale can be learned
SCREENING_FALSE_ALARM = 0.1  # the chance that some idle column is picked
RIDGE_COLUMNS = 5  # among fewer, the optimiser finds a linear fit itself

# The target's range
NEAR_AN_END, TOUCHES_AN_END = 0.1, 0.02  # shares of the values' span
FLOOR_SHARE = 0.2  # of the rows near zero: twice what an even spread would put there
CEILING_SHARE = 0.03  # fewer will do at 1 or 100, since chance rarely ends a column just there
COUNT_REACH = 0.25  # of their span: whole numbers further from zero are rounded measurements
PILED_SHARE = 0.03  # fewer rows at an end of the range change no fit
CENSORED_SHARE = 0.1  # with less, the measured rows are a fair sample for leave-one-out
COUNT_MARGIN = 2.0  # counts get their own likelihood unless it is worse by more than chance
COUNT_DISPERSION = (0.4, 10.0)  # variance over mean: less is no count, and more drowns its noise

# Rows that belong together
GRID_LEVELS = 4  # with fewer, leaving one out takes away the only sign of a bend
NUGGET_BENEFIT = 3.0  # of the doubt, in log evidence, until the kernel is known better
NUGGET_REACH = 15.0  # times the distance between near-copies, which so share one effect
POINT_NUGGET = 1e-7  # in standard deviations: only equal inputs share it

# Doubt about the hyperparameters
DOUBT_SHARE = 0.02  # with fewer fitted hyperparameters per row, it moves no bound by over 2%
FLATTERY = 1.4  # errors grow as this power of 1 / (1 − hyperparameters per row), on real tables
MOST_LEVERAGE = 0.5  # beyond it, a first-order refit of the hyperparameters is not to be trusted

# Periods
PERIOD_LEVELS = 16  # distinct values, for a few in each cycle
FEWEST_CYCLES = 2.5  # fewer are only a bend
PERIOD_FALSE_ALARM = 0.01  # a false period misleads a reader, so it must be rare
PERIOD_ROWS = 1200  # on more, any faint ripple of a smooth function would be significant

# Outliers
OUTLIER_SDS = 4.5  # a normal residual goes so far once in 150,000 rows
OUTLIER_SHARE = 0.08  # more than these are a part of the distribution
AGREEMENT = 0.25  # a row whose neighbours foresee this much of its departure is signal
OUTLIER_ROUNDS = 4  # one outlier can hide another, or make its neighbours look like outliers
OUTLIER_ROUNDS_ROWS = 50_000  # on more, one round is all that a refit is worth
DECISIVE_CUT = 0.1  # discounting that leaves this share of the other rows' error needs no more
LARGE_CUT = 0.25  # this share needs intervals that are at most a tenth worse
CLEAR_CUT, CLEAR_CUT_IF_MANY = 0.93, 0.99  # and this one, no harm over all the rows

# Comparing regressions
EVIDENCE_MARGIN = 1.0  # the richer model must lead by it, as chance alone often gives less
EVIDENCE_SAY = 2.0  # in standard errors of leave-one-out: the most that the evidence may outvote
INTERVAL_WEIGHT = 0.5  # beside 1 for the RMSE: tail scores are the noisier
MANY_ROWS = 3000  # beyond this, a clear lead in leave-one-out overrules the evidence
CLEAR_INTERVAL_SHARE = 0.95  # varying noise that gains this much is kept before a warp can mimic it

# Averaging
ROWS_FOR_AVERAGE = 8  # few rows gain most from a second opinion, but fewer cannot weigh it
MEMBER_TOLERANCE, MEMBER_STEPS = 0.3, 25  # a member need not be at its optimum to be of use
MEMBER_LEAST_NOISE = 1e-4  # to start from: another view rarely fits as closely
MEMBER_SCALES = 0.35  # the prior sd of a classifier's: they differ from the search's by being alike
MOST_LOADINGS, MOST_DIRECTIONS = 120, 4  # a projection with more is slow, and overfits
MOST_FITTED_SHARE = 0.4  # with more fitted hyperparameters per row, leave-one-out says nothing
WEIGHT_FREEDOM = 0.5  # a weight counts as this much of a parameter, being half fixed
STACKING_QUANTILE = 0.95  # larger errors are cut to it, or a few rows would set the weights
EQUAL_WEIGHT_ROWS = 20  # fitted weights are noisy, so equal ones count as this many rows
LEAST_WEIGHT = 0.08  # a lighter member does not pay for its time
AVERAGE_REACH = 0.1  # of a column's range: beyond it, only a trend or a period has been tested
FAMILY_TOLERANCE = 1.0  # enough to show whether another family is worth a closer fit

# Comparing classifiers
CROWDING = 8.0  # as in the corrected Akaike criterion, the charge grows where rows are few
ROUGH_NU = 0.5  # for sharp boundaries and stray labels
TIGHT_SCALES, LOOSE_SCALES = 0.5, 1.2  # prior sds of log length scales: all columns matter, or few
NAMED_SCALES = 0.8  # between the two, where there is no search
TRIAL_SHARE = 0.1  # of repeated inputs with mixed labels, above which repeats are real trials
RARE_CLASS_ROWS = 5  # fewer give a rough probability

# Related outputs
MOST_RELATED = (2, 4)  # the most promising, on a long table and on a short one: each adds its rows
JOINT_ROWS = 700  # of all the outputs, to learn from
JOINT_TOLERANCE_PER_ROW, JOINT_STEPS = 5e-4, 40  # few rows leave long, flat ridges to climb
JOINT_JUDGED_ROWS = 2000  # enough to tell two models apart
ROWS_TO_TRUST_OWN = 100  # with more, the target's own search has settled its transform and family
ROWS_TO_TRUST_SIGNS = 15  # with fewer, a correlation may have the wrong sign by chance
FIRST_CORRELATIONS = (0.6, 0.97)  # to start from: neither a saddle point nor a certainty
FEWEST_PAIRS = 8  # rows with both values, to report the correlation of their errors
LEAST_SIGNAL = 0.2  # of an output's variance: a fainter function's correlation is drawn to zero
SMOOTHER_SHRINK = 1.0  # in log length scale, from a Matérn kernel to an RBF
JOINT_OWN_PARAMETERS = 4.0  # at least: the target's loading, private part, nugget and noise
JOINT_EVIDENCE = 4.0  # and 1 for each output: chance gives as much to an unrelated one
JOINT_MARGIN = 1.5  # in standard errors of leave-one-out, as a wrong loan can do great harm
