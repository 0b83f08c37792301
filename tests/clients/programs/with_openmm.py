"""A box of water with PME, in each precision, against OpenMM's Reference platform."""

import numpy as np
import openmm
from openmm import app, unit

field, model = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
model.addSolvent(field, boxSize=openmm.Vec3(1.3, 1.3, 1.3))
system = field.createSystem(model.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.6, constraints=app.HBonds)


def after_five_steps(platform, **properties):
    integrator = openmm.VerletIntegrator(0.001)
    integrator.setConstraintTolerance(1e-7)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatform(platform), properties)
    context.setPositions(model.positions)
    integrator.step(5)
    state = context.getState(energy=True, forces=True, positions=True)
    return [it.value_in_unit_system(unit.md_unit_system) for it in (state.getPotentialEnergy(), state.getForces(True), state.getPositions(True))]


energy, forces, positions = after_five_steps("Reference")
for precision, limit in (("single", 1e-4), ("mixed", 1e-4), ("double", 1e-6)):
    got = after_five_steps("CUDA", Precision=precision)
    errors = abs(got[0] / energy - 1), np.linalg.norm(got[1] - forces) / np.linalg.norm(forces), np.abs(got[2] - positions).max()
    print(precision, *(f"{error:.1e}" for error in errors))
    assert max(errors) < limit, precision
print("right")
