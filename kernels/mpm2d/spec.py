"""A few MLS-MPM steps of a fluid in 2D. The size is the grid's side."""

from .._mpm.steps import Steps

TITLE = "MPM 2D"
SIZE_UNIT = "grid side"
ITEM_UNIT = "particle steps"
SIZES = {"smoke": [64], "default": [64, 128, 256], "paper": [32, 64, 128, 256]}
MIN_SIZE = 12
AWKWARD_SIZES = [MIN_SIZE, 21]

_steps = Steps(dim=2)
scene, defines, inputs, outputs = _steps.scene, _steps.defines, _steps.inputs, _steps.outputs
reference, cost = _steps.reference, _steps.cost
