import numpy as np
import pytest
from sklearn.gaussian_process import kernels

from bnnexp.warping.covariance_functions import CovarianceFunction

X = np.array([-3.0, -0.4, 0.0, 1.7, 6.0])
REFERENCES = [
    (CovarianceFunction("rbf", 3.0, 1.5), kernels.RBF(1.5)),
    (CovarianceFunction("periodic", 3.0, 0.7, period=2.5), kernels.ExpSineSquared(0.7, 2.5)),
    (CovarianceFunction("rational_quadratic", 3.0, 1.5, alpha=0.6), kernels.RationalQuadratic(1.5, 0.6)),
    *((CovarianceFunction("matern", 3.0, 1.5, nu=nu), kernels.Matern(1.5, nu=nu)) for nu in (0.5, 1.5, 2.5)),
    (CovarianceFunction("linear", 3.0), kernels.DotProduct(0.0)),
    (CovarianceFunction("white", 3.0), kernels.WhiteKernel()),
    (CovarianceFunction("constant", 3.0), kernels.ConstantKernel()),
]


@pytest.mark.parametrize(("kernel", "reference"), REFERENCES)
def test_kernels_are_scikit_learns(kernel, reference):
    np.testing.assert_allclose(kernel(X), 9 * reference(X[:, None]), atol=1e-12)
