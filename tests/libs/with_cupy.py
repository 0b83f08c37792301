"""CuPy's matrix products, transforms and sparse products against NumPy's. It prints `right`."""

import cupy
import cupyx.scipy.sparse as sparse
import numpy

random = numpy.random.default_rng(1)


def same(got, want):
    numpy.testing.assert_allclose(cupy.asnumpy(got), want, rtol=1e-4, atol=1e-4)


for kind in numpy.float32, numpy.float64, numpy.complex64:
    a, b = random.standard_normal((33, 20)).astype(kind), random.standard_normal((20, 17)).astype(kind)
    same(cupy.asarray(a) @ cupy.asarray(b), a @ b)
stack = random.standard_normal((3, 8, 8)).astype(numpy.float32)
same(cupy.asarray(stack) @ cupy.asarray(stack), stack @ stack)

signal, image = (random.standard_normal(60) + 1j * random.standard_normal(60)), random.standard_normal((12, 10)).astype(numpy.float32)
same(cupy.fft.fft(cupy.asarray(signal)), numpy.fft.fft(signal))
spectrum = cupy.fft.rfft2(cupy.asarray(image))
same(spectrum, numpy.fft.rfft2(image))
same(cupy.fft.irfft2(spectrum), image)

dense = random.standard_normal((20, 20)) * (random.random((20, 20)) < 0.2)
matrix, block = sparse.csr_matrix(cupy.asarray(dense)), random.standard_normal((20, 3))
same(matrix @ cupy.asarray(block[:, 0]), dense @ block[:, 0])
same(matrix @ cupy.asarray(block), dense @ block)
same((matrix @ matrix.T).toarray(), dense @ dense.T)
print("right")
