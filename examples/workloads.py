"""All five workloads from Python, each checked."""

import convoy
import numpy as np
import scipy.sparse
from convoy.linalg import Factorization, Product, SparsePlan, rap, sddmm, spgemm, spsolve
from convoy.scipy import eigsh, splu

random = np.random.default_rng(0)
A = scipy.sparse.diags([-1.0, 2.5, -1.2], [-1, 0, 1], shape=(1000, 1000), format="csr")
P = scipy.sparse.kron(scipy.sparse.eye(500), [[1.0], [1.0]])
b = random.random(1000)
U, V = random.random((2, 1000, 32))

x = spsolve(A, b)
factors = Factorization(A)
factors.refactorize(2 * A)
half = factors.solve(b)
square, coarse = spgemm(A, A), rap(A, P)
sampled = sddmm(A, U, V)
plan = SparsePlan(A)
spread = plan.spmm(U)
attended = plan.attention(U, V, V)

lu = splu(A)
smallest = eigsh(A + A.T, k=3, sigma=0, return_eigenvectors=False)

common_neighbours = spgemm(A, A, mask=A, semiring="plus_pair")
product = Product(A, A)
doubled = product.refill(2 * A, A)

assert np.allclose(A @ x, b) and np.allclose(2 * half, x)
assert np.allclose(lu.solve(b), x) and np.allclose(smallest, 0.6, atol=1e-3)
assert abs(square - A @ A).max() < 1e-12 and abs(coarse - P.T @ A @ P).max() < 1e-12
assert common_neighbours[5, 6] == 2 and abs(doubled - 2 * square).max() == 0
assert np.allclose(sampled.diagonal(), (U * V).sum(axis=1))
assert np.allclose(spread, A @ U)
assert np.allclose(attended[0], np.average(V[:2], axis=0, weights=np.exp(V[:2] @ U[0] / 32**0.5)))

counts = np.kron(np.eye(2, dtype=int), random.integers(1, 5, (100, 8)))
X = random.random((2000, 5))
Y = np.column_stack([X[:, 0] * X[:, 1], np.sin(3 * X[:, 2])])

topics = convoy.LDA(n_components=2).fit_transform(counts)
trees = convoy.GBDTRegressor(max_depth=5).fit(X[:1500], Y[:1500])

assert topics[0].argmax() != topics[-1].argmax() and topics.max(axis=1).min() > 0.9
assert trees.score(X[1500:], Y[1500:]) > 0.98
print("all five agree;", convoy.info())
