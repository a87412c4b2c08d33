"""A prior from `warping` as the model of a table with one feature."""

from dataclasses import replace

import numpy as np

from bnnexp.data.dataset.loading import Dataset
from bnnexp.data.table.cells import quoted
from bnnexp.errors import UserError
from bnnexp.numerics.model import Model
from bnnexp.numerics.model.likelihood import Bernoulli, Likelihood
from bnnexp.numerics.scaling import Scaling
from bnnexp.warping.prior_files import check_inside, check_scale, load_prior
from bnnexp.warping.weight_mixture import WeightMixture

REMEDY = "fit another with experiment=warping"


def in_priors_units(path: str, data: Dataset) -> Dataset:
    """The prior is about functions in the table's own units, so it sets the scaling, and the rows do not."""
    prior, target, (feature, *others) = load_prior(path), data.encoding.target, data.encoding.features
    if others or feature.labels:
        names = ", ".join(quoted(code.name) for code in data.encoding.features[:5])
        raise UserError(
            f"prior: a saved prior needs a table whose one feature is a number, and this has {names}. "
            "Leave the others out (data.ignore)."
        )
    if len(target.labels) > 2:
        raise UserError("prior: a saved prior gives one output, so it serves a regression or two classes.")
    primary, rows = prior.primary, np.vstack([data.train, data.test])
    notes = check_inside(prior.interval, data.encoding.fill(rows[:, :1])[:, 0], quoted(feature.name), REMEDY)
    if not target.labels:
        target = replace(target, scaling=Scaling(primary.y_centre, primary.y_scale))
        check_scale(rows[:, 1], np.abs(target.scaling(rows[:, 1])), quoted(target.name), REMEDY)
    feature = replace(feature, scaling=Scaling(primary.x_centre, primary.x_scale), marked=False)
    encoding = replace(data.encoding, features=(feature,), target=target)
    return replace(data, encoding=encoding, notes=[*data.notes, *notes])


def model_under(path: str, likelihood: Likelihood) -> Model:
    """Of two classes, the prior's function is the logit of the second."""
    prior = load_prior(path)
    primary, density = prior.primary, prior.density
    network = primary.architecture
    if isinstance(likelihood, Bernoulli):
        # A logit has no scaling, so the last layer takes it on.
        scales = np.where(
            np.arange(network.size) < network.size - network.layer_sizes[-1], 1, primary.y_scale
        )
        means = scales * density.means
        means[:, -1] += primary.y_centre
        density = WeightMixture(density.shares, means, scales[:, None] * density.factors, scales * density.sd)
    return Model(network, likelihood, density.as_prior())
