"""Exact and inverted-list searches for neighbours, and k-means, against the CPU's."""

import faiss
import numpy as np

random = np.random.default_rng(0)
points, queries = (random.normal(size=(count, 16)).astype(np.float32) for count in (600, 8))
resources = faiss.StandardGpuResources()
resources.setTempMemory(16 << 20)
resources.setPinnedMemory(0)

for description in "Flat", "IVF4,Flat", "IVF4,SQ8":
    on_cpu = faiss.index_factory(16, description)
    on_cpu.train(points)
    on_gpu = faiss.index_cpu_to_gpu(resources, 0, on_cpu)
    assert type(on_gpu).__name__.startswith("Gpu")
    for index in on_cpu, on_gpu:
        index.add(points)
    (want_distances, want), (got_distances, got) = (index.search(queries, 5) for index in (on_cpu, on_gpu))
    np.testing.assert_array_equal(got, want)
    np.testing.assert_allclose(got_distances, want_distances, rtol=1e-3)

centres = []
for index in faiss.IndexFlatL2(16), faiss.GpuIndexFlatL2(resources, 16):
    clustering = faiss.Clustering(16, 6)
    clustering.niter = 3
    clustering.train(points, index)
    centres.append(faiss.vector_to_array(clustering.centroids))
np.testing.assert_allclose(*centres, atol=1e-5)
print("right")
