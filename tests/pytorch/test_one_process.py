import numpy as np
import scipy.sparse as sparse
import torch
from convoy.linalg import sddmm, spsolve


def test_it_shares_a_process_with_pytorch():
    A = sparse.csr_array(sparse.random(300, 300, 0.1, random_state=1) + 4 * sparse.eye(300))
    U = torch.rand(300, 300, dtype=torch.float64)
    for _ in range(3):
        x = spsolve(A, U.numpy())
        assert torch.allclose(torch.linalg.solve(torch.tensor(A.toarray()), U), torch.tensor(x))
        np.testing.assert_allclose(sddmm(A, U, U).diagonal(), (U @ U.T).diagonal())
